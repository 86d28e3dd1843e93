use super::{CREDENTIALS, SECRET, User};

#[test]
fn values_are_taken_as_written() {
    let cases = [
        ("a$b${C}#d", "a$b${C}#d"),
        ("#abc", "#abc"),
        ("  two words 密钥  # comment", "two words 密钥"),
        (r"C:\Users\new", r"C:\Users\new"),
        ("it's=ok==", "it's=ok=="),
        (r"'a \n # $b' # it's mine", r"a \n # $b"),
        (r#""a\"b\\c\nd""#, "a\"b\\c\nd"),
        (r#""C:\Users\new\""#, r"C:\Users\new\"),
        (r#""{"a": 1}""#, r#"{"a": 1}"#),
        ("\"one\r\n\r\n# two\"", "one\n\n# two"),
    ];
    for (written, secret) in cases {
        let content = format!("\u{feff}export FEISHU_APP_ID = a\r\n\r\n  # 注释\r\nFEISHU_APP_SECRET={written}\r\n");
        assert_eq!(User::new().dotenv(content).app_secret(), secret);
    }
}

#[test]
fn a_bad_line_is_named_but_not_shown() {
    let not_assignment = "Expected NAME=value, or a comment that starts with #.";
    let open_quote = "The quoted value is not closed, or text follows its closing quote.";
    let cases = [
        ("@", not_assignment),
        ("A＝@", not_assignment),
        ("A: @==", not_assignment),
        ("=@", not_assignment),
        ("A='@", open_quote),
        ("A='@' x", open_quote),
        ("A=\"@\nB=\"x\"", open_quote),
        ("A=“@”", "The value is in curly quotes. Use straight quotes, or none."),
    ];
    for (line, fault) in cases {
        let content = format!("KEY='one\ntwo'\n{}\n", line.replace('@', SECRET));
        assert_eq!(User::new().dotenv(content).fault(), format!(".env:3: {fault}"));
    }
}

#[test]
fn other_encodings_and_huge_files_are_refused() {
    let not_utf8 = "This is not UTF-8 text. Save the file as UTF-8.";
    let utf16: Vec<_> = CREDENTIALS.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(User::new().dotenv(utf16).fault(), format!(".env:1: {not_utf8}"));
    assert_eq!(User::new().config(b"\n# \xd6\xd0\xce\xc4\n").fault(), format!("config.yaml:2: {not_utf8}"));
    let too_large = ".env is larger than 1 MiB, which is too much for a settings file.";
    assert_eq!(User::new().dotenv("#".repeat(2 << 20)).fault(), too_large);
    let nested = "config.yaml has more than 2000 opening brackets and braces, which is too many for a settings file.";
    assert_eq!(User::new().config("[".repeat(900_000)).fault(), nested);
}
