//! Strings for each topic, such as dates, URLs and identifiers. Each address is reserved for
//! examples.

use super::topics::Topic;

/// Returns strings that are valid in the topic's `format`, if it has one.
pub fn list_well_formed(topic: Topic) -> &'static [&'static str] {
    match topic {
        Topic::Url => &[
            "https://example.com",
            "https://example.com/a/b?q=two%20words&page=2#top",
            "http://example.org/",
            "https://www.example.com:8443/",
            "https://example.com/caf%C3%A9",
            "https://example.com/wiki/Plan_(draft)",
            "https://example.com/it's,here;v=1?tag=a&tag=b&empty=",
            "HTTPS://EXAMPLE.COM/A/",
        ],
        Topic::Host => &[
            "example.com",
            "www.example.org",
            "a-b.c.example.net",
            "EXAMPLE.COM",
        ],
        Topic::Ipv4 => &["192.0.2.1", "192.0.2.0", "198.51.100.255", "203.0.113.10"],
        Topic::Ipv6 => &[
            "2001:db8::1",
            "2001:db8::",
            "2001:0DB8:0000:0000:0000:0000:0000:00FF",
        ],
        Topic::Email => &[
            "first.last+tag@example.com",
            "o'brien@example.org",
            "USER@EXAMPLE.COM",
            "a@mail.example.net",
        ],
        Topic::Path => &[
            ".",
            "./",
            "mcproof-missing",
            "mcproof-missing/a b/",
            "mcproof-résumé.txt",
        ],
        Topic::Date => &[
            "2024-02-29",
            "2025-12-31",
            "2025-01-31",
            "2025-01-01",
            "2025-02-28",
            "2025-03-09",
            "2025-08-09",
            "2024-12-30",
            "2025-11-02",
            "2000-02-29",
            "1970-01-01",
            "1969-12-31",
            "2038-01-20",
            "1900-01-01",
            "0001-01-01",
            "9999-12-31",
        ],
        Topic::DateTime => &[
            "2024-02-29T12:00:00Z",
            "2025-01-15T12:00:00+05:30",
            "2025-01-15T12:00:00.123Z",
            "2025-12-31T23:59:59-08:00",
            "2025-01-31T00:00:00+00:00",
            "2025-03-09T02:30:00-05:00",
            "2025-01-01T00:00:00+14:00",
            "2025-01-15T12:00:00.123456789Z",
            "1970-01-01T00:00:00Z",
            "1969-12-31T23:59:59Z",
            "2038-01-19T03:14:08Z",
            "2016-12-31T23:59:60Z",
            "0001-01-01T00:00:00Z",
            "9999-12-31T23:59:59Z",
        ],
        Topic::Time => &[
            "00:00:00Z",
            "23:59:59Z",
            "09:08:00+05:30",
            "12:00:00.5-08:00",
        ],
        Topic::TimeZone => &[
            "America/New_York",
            "Asia/Kolkata",
            "Asia/Kathmandu",
            "Pacific/Kiritimati",
            "America/Argentina/Buenos_Aires",
            "Etc/GMT+12",
        ],
        Topic::IsoDuration => &["PT0S", "PT1S", "PT90M", "P1D", "P1W", "P1Y2M3DT4H5M6S"],
        Topic::Duration => &["0s", "1s", "1ms", "0.5s", "PT1S", "1h30m", "7d"],
        Topic::Uuid => &[
            "123e4567-e89b-42d3-a456-426614174000",
            "123E4567-E89B-42D3-A456-426614174000",
            "00000000-0000-0000-0000-000000000000",
            "ffffffff-ffff-ffff-ffff-ffffffffffff",
        ],
        Topic::Base64 => &["ZXhhbXBsZQ==", "", "w6k=", "AA==", "iVBORw0KGgo=", "++8="],
        Topic::Regex => &[
            ".*", "^a", "a|b", "[a-z]+", "\\d{2,}", "(a)(b)?", "a*", "^", "é",
        ],
        Topic::Json => &[
            "{}",
            "[]",
            "\"text\"",
            "{\"a\": {\"b\": [1, null, \"é\"]}}",
            "[{\"a\": 1}, {\"b\": 2}]",
            "{\"id\": 9007199254740993}",
            "1e999",
            "{\"a\": ",
        ],
        Topic::Sql => &[
            "SELECT 1",
            "select 1;",
            "SELECT NULL",
            "SELECT 'é' AS name",
            "SELECT 1 WHERE 1 = 0",
            "SELECT 9007199254740993",
            "SELECT 1e999",
            "SELECT x'ff'",
            "SELECT CURRENT_DATE",
            "WITH t AS (SELECT 1) SELECT * FROM t",
        ],
        Topic::Expression => &[
            "1 + 2",
            "1 / 0",
            "0 / 0",
            "5 % 0",
            "0.1 + 0.2",
            "(1 + 2",
            "1 +",
            "2 * -3",
            "1e308 * 10",
            "sqrt(-1)",
            "9007199254740992 + 1",
        ],
        Topic::Locale => &[
            "en",
            "en-US",
            "pt_BR",
            "zh-Hant-TW",
            "tr",
            "US",
            "USD",
            "JPY",
            "eur",
        ],
        Topic::Color => &[
            "#ff8800",
            "#FFF",
            "#00000000",
            "ff8800",
            "red",
            "rgb(0, 0, 0)",
        ],
        Topic::Version => &[
            "1.0.0",
            "1.10.0",
            "v2",
            "1.0",
            "1.0.0-beta.1+build.5",
            "latest",
        ],
        Topic::Identifier => &["1", "2", "0", "42", "999999", "2147483648", "abc", "ABC-1"],
        Topic::Timeout | Topic::Workload | Topic::General => &[],
    }
}

/// Returns strings that people send for the topic, but that its `format` does not allow.
pub fn list_malformed(topic: Topic) -> &'static [&'static str] {
    match topic {
        Topic::Url => &[
            "",
            "example.com",
            "https://example.com/two words/é",
            "https://example.com/100%",
        ],
        Topic::Host => &["", "example.com:8443", "https://example.com/"],
        Topic::Ipv4 => &["", "2001:db8::1"],
        Topic::Ipv6 => &["", "192.0.2.1"],
        Topic::Email => &["", "example.com", "josé@example.com"],
        Topic::Date => &[
            "2025-02-30",
            "2025-01-15T12:00:00Z",
            "2025-1-5",
            "01/15/2025",
            "today",
            "",
        ],
        Topic::DateTime => &[
            "2025-01-15T12:00:00",
            "2025-01-15",
            "2025-01-15 12:00",
            "2025-02-30T12:00:00Z",
            "yesterday",
            "",
        ],
        Topic::Time => &[
            "00:00",
            "23:59",
            "9:05",
            "24:00",
            "2:30 PM",
            "2025-01-15T12:00:00Z",
            "",
        ],
        Topic::TimeZone => &["utc", "+05:30", "PST", "Europe", "Europe/Atlantis"],
        Topic::IsoDuration => &["1s", "P", ""],
        Topic::Uuid => &["123e4567e89b42d3a456426614174000", "1", ""],
        Topic::Base64 => &["ZXhhbXBsZQ", "two words", "é"],
        Topic::Regex => &["*.txt", "(a", "[a"],
        _ => &[],
    }
}

/// Returns whether `text` is a long duration, or a date that can end a very long range.
pub fn is_expensive_text(topic: Topic, text: &str) -> bool {
    match topic {
        Topic::Duration | Topic::IsoDuration => {
            let is_short = ["0s", "1s", "1ms", "0.5s", "PT0S", "PT1S"].contains(&text);
            !is_short && text.contains(|character: char| character.is_ascii_digit())
        }
        Topic::Date | Topic::DateTime => ["0001-", "1900-", "9999-"]
            .iter()
            .any(|year| text.starts_with(year)),
        _ => false,
    }
}
