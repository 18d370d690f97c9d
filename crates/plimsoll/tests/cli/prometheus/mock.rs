//! A stand-in for Prometheus on a free loopback port, which answers as each test tells it to.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// One request.
#[derive(Debug, Clone)]
pub(crate) struct Asked {
    /// Such as `POST /api/v1/query_range HTTP/1.1`.
    pub(crate) line: String,
    /// By lower-case name.
    pub(crate) headers: HashMap<String, String>,
    /// The whole form, as it was sent in the body or the address.
    pub(crate) body: String,
    pub(crate) query: String,
    pub(crate) times: Vec<i64>,
}

/// A status and a body.
pub(crate) type Reply = (u16, String);

pub(crate) struct Mock {
    pub(crate) url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Mock {
    pub(crate) fn start(answer: impl Fn(&Asked) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let asked = Arc::new(Mutex::new(Vec::new()));
        let (record, answer) = (asked.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (record, answer) = (record.clone(), answer.clone());
                std::thread::spawn(move || {
                    let request = Asked::read(&stream)?;
                    record.lock().unwrap().push(request.clone());
                    let (status, body) = answer(&request);
                    let head = "Connection: close\r\nRetry-After: 0\r\nLocation: /elsewhere";
                    let text = format!(
                        "HTTP/1.1 {status} Mock\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}",
                        body.len()
                    );
                    stream.write_all(text.as_bytes()).ok()
                });
            }
        });
        Self { url, asked }
    }

    /// A server with one series, without labels.
    pub(crate) fn with_values(value: impl Fn(i64) -> f64 + Send + Sync + 'static) -> Self {
        Self::start(move |asked| matrix([asked.stream(json!({}), |time| Some(value(time)))]))
    }

    pub(crate) fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}

impl Asked {
    fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let line = head.next()?;
        let header =
            |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let headers: HashMap<_, _> = head.filter_map(header).collect();
        let mut body = String::new();
        let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
        reader.take(length).read_to_string(&mut body).ok()?;
        if let Some((_, form)) = line.split(' ').nth(1)?.split_once('?') {
            body = form.to_owned();
        }
        let mut asked = Self { line, headers, body, query: String::new(), times: Vec::new() };
        if let Some(query) = asked.parameter("query") {
            let [start, end, step] =
                ["start", "end", "step"].map(|name| asked.parameter(name).unwrap().parse::<i64>().unwrap());
            (asked.query, asked.times) = (query, (start..=end).step_by(step as usize).collect());
        }
        Some(asked)
    }

    /// One field of the form.
    pub(crate) fn parameter(&self, name: &str) -> Option<String> {
        let mut fields = self.body.split('&').filter_map(|pair| pair.split_once('='));
        fields.find(|field| field.0 == name).map(|field| form_decoded(field.1))
    }

    /// A series with `value` at each of the times asked for.
    pub(crate) fn stream(&self, labels: Value, value: impl Fn(i64) -> Option<f64>) -> Value {
        let sample = |&time: &i64| Some(json!([time, value(time)?.to_string().replace("inf", "+Inf")]));
        json!({"metric": labels, "values": self.times.iter().filter_map(sample).collect::<Vec<_>>()})
    }
}

fn form_decoded(text: &str) -> String {
    let text = text.replace('+', " ");
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend(piece[2..].bytes());
    }
    String::from_utf8(bytes).unwrap()
}

/// A successful answer. As with Prometheus, a series without samples is not in it.
pub(crate) fn matrix(streams: impl IntoIterator<Item = Value>) -> Reply {
    let result: Vec<Value> = streams.into_iter().filter(|stream| stream["values"] != json!([])).collect();
    (200, json!({"status": "success", "data": {"resultType": "matrix", "result": result}}).to_string())
}

/// `reply` with further `fields` in its envelope, as in `"isPartial":true`.
pub(crate) fn with_fields((status, body): Reply, fields: &str) -> Reply {
    (status, body.replacen('{', &format!("{{{fields},"), 1))
}

/// An error in Prometheus's own form.
pub(crate) fn refusal(status: u16, message: &str) -> Reply {
    (status, json!({"status": "error", "errorType": "execution", "error": message}).to_string())
}
