//! What Feishu's refusals mean for the caller, and what the owner can do about them.

use std::time::Duration;

use agentbot_model::text::channel as text;
use reqwest::StatusCode;

use crate::{Refusal, SendError};

/// For a fault that only the owner can mend. Giving up would lose answers.
const UNTIL_MENDED: Refusal = Refusal::Later { wait: Some(Duration::from_secs(60)) };
const WRONG_DOMAIN: i64 = 1000040351;
pub const TOO_MANY_CONNECTIONS: i64 = 1000040350;

#[derive(Clone, Debug)]
pub enum ApiError {
    /// There is no answer from Feishu to go by.
    Failed(SendError),
    Rejected(Rejection),
}

#[derive(Clone, Debug)]
pub struct Rejection {
    pub status: StatusCode,
    /// Missing when the body is not Feishu's usual JSON.
    pub code: Option<i64>,
    pub message: String,
    pub wait: Option<Duration>,
    /// The proxy that may have answered in Feishu's place.
    pub proxy: Option<String>,
}

impl ApiError {
    pub fn unreadable() -> Self {
        Self::Failed(SendError { refusal: Refusal::Unknown, cause: text::feishu_unreadable() })
    }

    pub fn is_bad_token(&self) -> bool {
        matches!(self, Self::Rejected(Rejection { code: Some(code), .. }) if is_bad_token(*code))
    }

    /// For a call about an existing message. Feishu may refuse one about a recalled message in words alone.
    pub fn about_anchor(self) -> SendError {
        match self {
            Self::Rejected(rejection @ Rejection { status: StatusCode::BAD_REQUEST, code: None, .. }) => {
                SendError { refusal: Refusal::AnchorGone, cause: rejection.cause() }
            }
            other => other.into(),
        }
    }

    /// For a file on its way to a message. Whatever became of it, nobody has seen it yet.
    pub fn about_upload(self) -> SendError {
        match SendError::from(self) {
            SendError { refusal: Refusal::Unknown, cause } => {
                SendError { refusal: Refusal::Later { wait: None }, cause }
            }
            other => other,
        }
    }

    /// For a failure to get what a call needs: the call itself is not made, and is not at fault.
    pub fn before_call(self) -> SendError {
        let error = SendError::from(self);
        let refusal = match error.refusal {
            later @ Refusal::Later { .. } => later,
            Refusal::Unknown => Refusal::Later { wait: None },
            Refusal::Quota => Refusal::Quota,
            Refusal::Content | Refusal::AnchorGone | Refusal::Permanent => UNTIL_MENDED,
        };
        SendError { refusal, ..error }
    }
}

impl From<ApiError> for SendError {
    fn from(error: ApiError) -> Self {
        match error {
            ApiError::Failed(error) => error,
            ApiError::Rejected(rejection) => Self { refusal: rejection.refusal(), cause: rejection.cause() },
        }
    }
}

fn is_bad_token(code: i64) -> bool {
    matches!(code, 99991661 | 99991663 | 99991664 | 99991665 | 99991671)
}

fn is_bad_credentials(code: i64) -> bool {
    matches!(code, 10003 | 10014 | 10015 | 99991543 | 1000040345)
}

fn is_app_unusable(code: i64) -> bool {
    matches!(code, 230006 | 99991401 | 99991662 | 99991673)
}

impl Rejection {
    fn refusal(&self) -> Refusal {
        let Some(code) = self.code else { return self.refusal_by_status() };
        let click_in_progress = Refusal::Later { wait: Some(Duration::from_millis(500)) };
        match code {
            _ if is_bad_token(code) || is_bad_credentials(code) || is_app_unusable(code) => UNTIL_MENDED,
            99991403 => Refusal::Quota,
            11232 | 11233 | 230020 | 232019 | 99991400 => Refusal::Later { wait: self.wait },
            1500 | 2200 | 230049 | 232068 | 300120 => Refusal::Unknown,
            200810 => click_in_progress,
            230099 if self.message.contains("card action is lock") || self.message.contains("ErrCode: 200810") => {
                click_in_progress
            }
            // 230001 is any bad parameter, a link that Feishu dislikes among them.
            200220 | 200860 | 230001 | 230022 | 230025 | 230028 | 230099 | 300301 | 300305 => Refusal::Content,
            200740 | 200750 | 230011 | 230019 | 230031 | 230050 | 230071 | 230072 | 230110 | 231003 => {
                Refusal::AnchorGone
            }
            _ if self.status.is_server_error() || self.status == StatusCode::TOO_MANY_REQUESTS => {
                self.refusal_by_status()
            }
            _ => Refusal::Permanent,
        }
    }

    fn refusal_by_status(&self) -> Refusal {
        match self.status.as_u16() {
            400 => Refusal::Permanent,
            413 => Refusal::Content,
            // A gateway, a proxy or a network's log-in page stands in the way.
            300..500 => Refusal::Later { wait: self.wait },
            _ => Refusal::Unknown,
        }
    }

    pub fn cause(&self) -> String {
        let message = self.message.trim_end_matches(['.', '。']);
        let cause = match (self.code, &self.proxy) {
            (Some(code), _) => text::feishu_code(code, message),
            (None, None) => text::feishu_status(self.status.as_u16(), message),
            (None, Some(proxy)) => text::through_proxy(text::feishu_status(self.status.as_u16(), message), proxy),
        };
        match self.advice() {
            Some(advice) => text::with_advice(cause, advice),
            None => cause,
        }
    }

    /// For a refusal that will not pass by itself, whatever its code.
    pub fn cause_with_advice(&self) -> String {
        match self.advice() {
            Some(_) => self.cause(),
            None => text::with_advice(self.cause(), text::feishu_check_credentials()),
        }
    }

    fn advice(&self) -> Option<String> {
        Some(match self.code? {
            code if is_bad_credentials(code) => text::feishu_check_credentials(),
            code if is_app_unusable(code) => text::feishu_check_app(),
            WRONG_DOMAIN => text::feishu_check_domain(),
            TOO_MANY_CONNECTIONS => text::feishu_check_connections(),
            230027 | 99991672 => text::feishu_check_scopes(),
            234010 => text::feishu_file_empty(),
            99991403 => text::feishu_quota_spent(),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WAIT: Option<Duration> = Some(Duration::from_secs(7));

    fn rejected(status: u16, code: Option<i64>, message: &str) -> ApiError {
        let status = StatusCode::from_u16(status).unwrap();
        ApiError::Rejected(Rejection { status, code, message: message.to_owned(), wait: WAIT, proxy: None })
    }

    #[test]
    fn the_code_decides_and_then_the_status() {
        let shortly = Refusal::Later { wait: Some(Duration::from_millis(500)) };
        let cases = [
            (429, Some(99991400), "", Refusal::Later { wait: WAIT }),
            (400, Some(230020), "", Refusal::Later { wait: WAIT }),
            (429, Some(99991403), "", Refusal::Quota),
            (200, Some(99991663), "", UNTIL_MENDED),
            (200, Some(10014), "", UNTIL_MENDED),
            (400, Some(230049), "", Refusal::Unknown),
            (500, Some(77), "", Refusal::Unknown),
            (400, Some(77), "", Refusal::Permanent),
            (400, Some(230099), "ErrCode: 11310; ErrMsg: card table number over limit", Refusal::Content),
            (400, Some(230099), "ErrCode: 11310; ErrMsg: card action is lock", shortly),
            (400, Some(230025), "", Refusal::Content),
            (400, Some(230011), "", Refusal::AnchorGone),
            (400, Some(230027), "", Refusal::Permanent),
            (400, Some(230002), "", Refusal::Permanent),
            (502, None, "", Refusal::Unknown),
            (200, None, "", Refusal::Unknown),
            (407, None, "", Refusal::Later { wait: WAIT }),
            (413, None, "", Refusal::Content),
            (400, None, "", Refusal::Permanent),
        ];
        for (status, code, message, refusal) in cases {
            assert_eq!(SendError::from(rejected(status, code, message)).refusal, refusal, "{status} {code:?}");
        }
    }

    #[test]
    fn a_reply_refused_in_words_alone_has_lost_its_anchor() {
        let cause = "Feishu answered with HTTP 400: The message was withdrawn".to_owned();
        let error = rejected(400, None, "The message was withdrawn.").about_anchor();
        assert_eq!(error, SendError { refusal: Refusal::AnchorGone, cause });
    }

    #[test]
    fn a_call_that_lacks_a_token_is_always_tried_again() {
        assert_eq!(rejected(503, None, "").before_call().refusal, Refusal::Later { wait: None });
        assert_eq!(rejected(400, Some(77), "").before_call().refusal, UNTIL_MENDED);
        assert_eq!(
            rejected(200, Some(10014), "app secret invalid").before_call().cause,
            "Feishu answered with code 10014: app secret invalid. \
             Check feishu.appId and feishu.appSecret, and that the app is enabled."
        );
    }
}
