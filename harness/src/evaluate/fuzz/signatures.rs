//! The messages with which runtimes, databases and SDKs report errors.
//!
//! SDKs often return only the message of an exception, so most patterns do not need its class. A
//! pattern matches as little variable text as possible, since the match identifies the cause.

use std::sync::LazyLock;

use regex::Regex;

/// Only this much of the end of stderr is searched for an exception.
const MAX_LOG_BYTES: usize = 8 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignatureKind {
    /// The server's SDK rejected the tool's result.
    OutputValidation,
    /// A database could not parse a statement.
    DatabaseSyntax,
    /// A database took a word for a column. A full-text query with a hyphen causes that in SQLite.
    UnknownColumn,
    /// An error that a program never raises to reject its input.
    ProgrammingError,
    DivisionByZero,
    RegexSyntax,
    JsonSyntax,
    DateSyntax,
    /// An error of a library function, which a program may pass on to reject its input.
    ConversionError,
    /// A stack trace or the name of an exception class, with an unknown message.
    StackTrace,
}

const OUTPUT_VALIDATION: &[&str] = &[
    r"(?i:output validation (error|failed))",
    r"Invalid structured content",
    r"Invalid tools/call result",
    r"validating tool output",
    r"(?i:output ?schema)[^\n]{0,40} (no|did not return) structured",
    r"(?i:(content|output|result) does not match[^\n]{0,30} output ?schema)",
    r"validation errors? for \w*(Output|Result|Response|TextContent)\b",
    r"structured_content must be a dict",
    r"ResponseValidationError",
];

const DATABASE_SYNTAX: &[&str] = &[
    // SQLite.
    r"fts5: syntax error",
    r#"": syntax error\b"#,
    r"unrecognized token:",
    r"malformed MATCH expression",
    r"unknown special query",
    r"(?m:(^|: )(unterminated string|incomplete input)$)",
    r"(LIKE or GLOB pattern too complex|You can only execute one statement at a time)",
    // PostgreSQL and DuckDB.
    r"syntax error (at or near|at end of input|in tsquery)",
    r"unterminated quoted (string|identifier)",
    // MySQL, SQL Server, Oracle, Neo4j and Lucene.
    r"You have an error in your SQL syntax",
    r"(Incorrect syntax near|Unclosed quotation mark)",
    r"ORA-(00907|00933|01756)",
    r"Neo\.ClientError\.Statement\.SyntaxError",
    r"(Lexical error at line|queryparser\.classic\.ParseException)",
];

const UNKNOWN_COLUMN: &[&str] = &[r"no such column"];

const PROGRAMMING_ERROR: &[&str] = &[
    // Python.
    r"'\w+' object (has no attribute '\w+'|is not (subscriptable|iterable|callable))",
    r"'\w+' object (cannot be interpreted as an integer|does not support item assignment)",
    r"(argument|object) of type '\w+' (is not (a container or )?iterable|has no len\(\))",
    r"(list|string|tuple|list assignment|pop) index out of range",
    r"(list|string|tuple|slice) indices must be integers",
    r"(pop from (an )?empty \w+|Cannot choose from an empty sequence)",
    r"(min|max)\(\) (arg is an empty sequence|iterable argument is empty)",
    r"(requires at least (one|two) data points?|no median for empty data)",
    r"(unsupported operand type\(s\) for|bad operand type for|can only concatenate \w+)",
    r"not supported between instances of",
    r"(not enough|too many) values to unpack",
    r"cannot unpack non-iterable",
    r"(cannot access local variable '\w+'|referenced before assignment|name '\w+' is not defined)",
    r"(missing \d+ required (positional|keyword-only) argument|unexpected keyword argument ')",
    r"(must be [^\n]{1,70}, not '?NoneType|expected str instance, \w+ found)",
    r"(expected string or bytes-like object|unhashable type: '\w+')",
    r"(unsupported format string passed to|not all arguments converted during string formatting)",
    r"(Object of type \w+ is not JSON serializable|Unable to serialize unknown type)",
    r"Out of range float values are not JSON compliant",
    r"codec can't encode character",
    r"codec can't decode bytes? [^\n]{0,50}unexpected end of data",
    r"can't (compare|subtract) offset-naive and offset-aware datetimes",
    r"(maximum recursion depth exceeded|changed size during iteration|raised StopIteration)",
    r"(Python int too large to convert to|format requires -?\d+ <= number|int too big to convert)",
    r"(range\(\) arg 3 must not be zero|slice step cannot be zero)",
    r"(Incorrect number of bindings supplied|Error binding parameter|too many SQL variables)",
    r"(Cannot operate on a closed (database|cursor)|I/O operation on closed file)",
    r"(SQLite objects created in a thread|cannot start a transaction within a transaction)",
    r"\b(IndexError|AttributeError|UnboundLocalError|NameError|ZeroDivisionError|RecursionError)\b",
    // JavaScript.
    r"Cannot (read|set) properties of (undefined|null)( \((reading|setting) '\w+'\))?",
    r"Cannot (read|set|destructure) property '\w+' of",
    r"Cannot (convert undefined or null to object|access '\w+' before initialization)",
    r"[\w.$)]+ is not (a function|iterable|a constructor)(?m:$|[^ a-z]| or its| \()",
    r"(undefined|null) is not an object",
    r"(Maximum call stack size exceeded|Reduce of empty array with no initial value)",
    r"Invalid (array length|string length|count value|typed array length|code point)",
    r"(Do not know how to serialize a BigInt|Cannot mix BigInt and other types)",
    r"(Converting circular structure to JSON|Assignment to constant variable)",
    r"(toFixed|toPrecision)\(\) (digits )?argument must be between",
    r"(Cannot convert argument to a ByteString|Invalid character in header content)",
    r"(Request path contains unescaped characters|Provided value cannot be bound to SQLite)",
    r"argument must be of type [^\n]{1,80}Received undefined",
    r"(Value is too large to be represented as a JavaScript number|\bReferenceError: )",
    // Go.
    r"runtime error: (index out of range|slice bounds out of range|invalid memory address)",
    r"runtime error: (integer divide by zero|makeslice)",
    r"(interface conversion: |assignment to entry in nil map|panic recovered|negative Repeat count)",
    r"(json: unsupported value|converting NULL to \w+ is unsupported)",
    r"((send on|close of) closed channel|concurrent map (writes|read))",
    // Rust.
    r"(is not a char boundary|index out of bounds: the len is|out of range for slice of length)",
    r"called `(Option::unwrap|Result::unwrap)\(\)` on",
    r"attempt to (add|subtract|multiply|negate|divide|shift \w+) (with overflow|by zero)",
    r"(with a divisor of zero|capacity overflow|chunk size must be non-zero|PoisonError)",
    r"\bpanicked (at|with message)",
    // Java.
    r"\b(NullPointer|\w*IndexOutOfBounds|ClassCast|NegativeArraySize)Exception",
    r"\b(ConcurrentModificationException|StackOverflowError|ArithmeticException)",
    r#"because ("[^"\n]{1,80}"|the return value of "[^\n]{1,200}") is null"#,
    r"(out of bounds for length \d|String index out of range|begin -?\d+, end -?\d+, length \d)",
    r"(cannot be cast to class|No value present\b)",
    // .NET.
    r"Object reference not set to an instance of an object",
    r"Index (was outside the bounds of the array|was out of range\. Must be|and length must refer)",
    r"(Sequence contains no (matching )?element|Nullable object must have a value)",
    r"(Arithmetic operation resulted in an overflow|Unable to cast object of type)",
    r"\b(NullReference|IndexOutOfRange|InvalidCast|DivideByZero)Exception",
];

const DIVISION_BY_ZERO: &[&str] = &[
    r"(?m:(^|: )(float |integer |float floor )?(division|modulo)( or modulo)? by zero$)",
    r"(?m:(^|: )/ by zero$)",
    r"Attempted to divide by zero",
];

const REGEX_SYNTAX: &[&str] = &[
    r"Invalid regular expression: /",
    r"(nothing to repeat|multiple repeat|unbalanced parenthesis) at position",
    r"(unterminated (subpattern|character set)|bad (escape|character range)[^\n]{1,24}) at position",
    r"(error parsing regexp|regex parse error|PatternSyntaxException|Dangling meta character)",
];

const JSON_SYNTAX: &[&str] = &[
    r"(?i:unexpected end of JSON input)",
    r#"(in JSON at position|"(\.\.\.)? is not valid JSON)"#,
    r"(Expecting (value|',' delimiter)|Invalid (control character at|\\escape)): line \d",
];

const DATE_SYNTAX: &[&str] = &[
    r"(Invalid isoformat string|unconverted data remains|does not match format ')",
    r"(parsing time |could not be parsed at index|was not recognized as a valid DateTime)",
];

const CONVERSION_ERROR: &[&str] = &[
    r"(invalid literal for int\(\)|could not convert string to float|math domain error)",
    r"(cannot convert float (NaN|infinity) to integer|Numerical result out of range)",
    r"(date value out of range|year -?\d+ is out of range|must have magnitude <= 999999999)",
    r"(timestamp out of range for platform|cannot fit 'int' into an index-sized integer)",
    r"(day is out of range for month|Argument list too long|\bE2BIG\b|database is locked)",
    r"(substring not found|Sample larger than population|empty separator)\b",
    r"(Invalid time value|URI malformed|cannot be converted to a BigInt|ERR_OUT_OF_RANGE)",
    r"(datatype mismatch|integer overflow|out of range for type (integer|bigint|smallint))",
    r"(NOT NULL constraint failed|violates not-null constraint)",
    r"(NumberFormatException|For input string: |Value was either too large or too small)",
    r"The given key [^\n]{0,80}was not present in the dictionary",
    r"\b(KeyError|OverflowError|AssertionError|UnicodeDecodeError|StopIteration)\b",
];

const STACK_TRACE: &[&str] = &[
    r"Traceback \(most recent call last\)",
    r"\n\s+at [^\n]{1,200}(:\d+:\d+|\.(java|kt):\d+|\.cs:line \d+)",
    r"goroutine \d+ \[running\]",
    r"\b(TypeError|RangeError): ",
];

/// In the order of precedence.
static SIGNATURES: LazyLock<[(SignatureKind, Regex); 10]> = LazyLock::new(|| {
    [
        (SignatureKind::OutputValidation, OUTPUT_VALIDATION),
        (SignatureKind::DatabaseSyntax, DATABASE_SYNTAX),
        (SignatureKind::UnknownColumn, UNKNOWN_COLUMN),
        (SignatureKind::ProgrammingError, PROGRAMMING_ERROR),
        (SignatureKind::DivisionByZero, DIVISION_BY_ZERO),
        (SignatureKind::RegexSyntax, REGEX_SYNTAX),
        (SignatureKind::JsonSyntax, JSON_SYNTAX),
        (SignatureKind::DateSyntax, DATE_SYNTAX),
        (SignatureKind::ConversionError, CONVERSION_ERROR),
        (SignatureKind::StackTrace, STACK_TRACE),
    ]
    .map(|(kind, patterns)| (kind, compile_pattern(&patterns.join("|"))))
});

/// A failure of a service that the server calls, or of the connection to it.
static UPSTREAM_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"(?i:\b(http|status|status.?code|api|answered|responded|returned)\b[^\n\d]{0,20}[45]\d\d\b)",
        r"\b[45]\d\d:? \(?(Client Error|Server Error|Bad |Not Found|Forbidden|Too Many|Service)",
        r"(?i:unauthori[sz]ed|bad credentials|(invalid|missing) (api.?key|token)|rate.?limit)",
        r"\b(ECONN\w+|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ENETUNREACH|getaddrinfo|dial tcp)\b",
        r"(?i:fetch failed|connection (refused|reset)|network is unreachable|name resolution)",
        r"(Connect(ion)?Error|HTTP(Status)?Error|connection attempts failed)",
    ];
    compile_pattern(&patterns.join("|"))
});

/// Compiles a pattern in which `\b`, `\d`, `\s` and `\w` match only ASCII, which compiles and runs
/// several times faster.
pub fn compile_pattern(pattern: &str) -> Regex {
    let ascii_pattern = pattern
        .replace(r"\b", r"(?-u:\b)")
        .replace(r"\d", "[0-9]")
        .replace(r"\s", "[[:space:]]")
        .replace(r"\w", "[[:word:]]");
    Regex::new(&ascii_pattern).expect("the pattern is valid")
}

/// The part of a text that shows an error.
#[derive(Clone, Copy, Debug)]
pub struct Signature<'t> {
    pub kind: SignatureKind,
    pub text: &'t str,
    /// The byte offset of `text`.
    pub offset: usize,
}

/// Returns the first signature of each kind in `text`, in the order of precedence.
pub fn iter_signatures(text: &str) -> impl Iterator<Item = Signature<'_>> {
    SIGNATURES.iter().filter_map(move |(kind, regex)| {
        let found = regex.find(text)?;
        Some(Signature {
            kind: *kind,
            text: found.as_str(),
            offset: found.start(),
        })
    })
}

pub fn shows_upstream_failure(text: &str) -> bool {
    UPSTREAM_FAILURE.is_match(text)
}

/// Returns the end of `stderr`, from the start of its last traceback or panic if it has one.
pub fn get_recent_log(stderr: &str) -> &str {
    let tail = &stderr[stderr.ceil_char_boundary(stderr.len().saturating_sub(MAX_LOG_BYTES))..];
    let starts = ["Traceback (most", "panicked at"].map(|marker| tail.rfind(marker));
    &tail[starts.into_iter().max().flatten().unwrap_or_default()..]
}

/// Returns the last line of `stderr` that shows an exception or a panic.
pub fn find_exception_line(stderr: &str) -> Option<&str> {
    let log = get_recent_log(stderr);
    iter_signatures(log).next()?;

    let mut lines = log.lines().map(str::trim).filter(|line| !line.is_empty());
    // The last line of a Python traceback has the exception.
    let fallback = log
        .starts_with("Traceback")
        .then(|| lines.clone().next_back());
    let is_message =
        |line: &&str| !line.starts_with("Traceback") && iter_signatures(line).next().is_some();
    lines.rfind(is_message).or(fallback.flatten())
}
