//! A compiler's command line as someone pasted it, less whatever ties it to their machine.

use std::path::Path;

use crate::base::{patterns, quote};
use crate::case::Tool;

const EXTENSIONS: [&str; 15] =
    ["c", "cc", "cpp", "cxx", "cu", "hip", "cl", "i", "ii", "cui", "hipi", "ll", "bc", "mir", "C"];

patterns! {
    /// Each names a file, a folder or a program in the next word.
    BEFORE_A_PATH = r"^--?(o|I|L|B|M[FTQJ]|include(-pch)?|imacros|isystem|iquote|idirafter|isysroot|sysroot|config|load(-pass-plugin)?|main-file-name|resource-dir|dependency-file|internal-(externc-)?isystem|mlink-(builtin-bitcode|bitcode-file)|fcuda-include-gpubinary|dumpdir)$";
    /// Each does so in itself, or writes a file beside the output.
    NAMES_A_PATH = r"^(@|-[ILB].|-o[\w-]*\.\w+$|-M{1,2}[DP]?$|--?(o|load[\w-]*|config[\w-]*|[\w-]*-path)=|-f(pass-)?plugin|-fuse-ld|-W[lpa],|--?save-temps)";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub tool: Tool,
    pub flags: Vec<String>,
    /// The input's name, without its folder.
    pub input: Option<String>,
    pub dropped: Vec<String>,
}

impl Command {
    /// Every compiler's command in a line of shell.
    pub fn all_in(line: &str) -> Vec<Self> {
        let line = line.replace('\u{a0}', " ");
        let words = shlex::split(super::transcript::split_prompt(&line).1).unwrap_or_default();
        let apart = |word: &String| match word.strip_suffix(';').filter(|last| !last.is_empty()) {
            Some(last) => vec![last.to_owned(), ";".into()],
            None => vec![word.clone()],
        };
        let words = Vec::from_iter(words.iter().flat_map(apart));
        words.split(|word| ["|", "|&", "||", "&&", ";"].contains(&&**word)).filter_map(Self::of).collect()
    }

    pub fn of(words: &[String]) -> Option<Self> {
        let is_prefix = |word: &&String| {
            ["not", "--crash", "time", "env", "ccache", "sccache"].contains(&word.as_str()) || word.contains('=')
        };
        let mut words = words.iter().skip_while(is_prefix);
        let program =
            words.next()?.rsplit('/').next()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-' || c == '.');
        let (tool, first) = match program {
            "%clang_cc" => (Tool::Clang, Some("-cc1".to_owned())),
            "clang" | "amdclang" | "%clang" => (Tool::Clang, None),
            "clang++" | "amdclang++" | "%clangxx" => (Tool::Clang, Some("--driver-mode=g++".to_owned())),
            "hipcc" => (Tool::Clang, Some("-xhip".to_owned())),
            "llc" => (Tool::Llc, None),
            "opt" => (Tool::Opt, None),
            _ => return None,
        };
        let command = Self::with(tool, &Vec::from_iter(first.into_iter().chain(words.cloned())));
        // A sentence can start with a compiler's name, and so can its banner.
        let is_question = |flag: &String| {
            flag.starts_with('-') && !["--version", "-v", "--driver-mode=g++", "-xhip"].contains(&&**flag)
        };
        let starts_well = command.flags.first().is_none_or(|flag| flag.starts_with('-'));
        (starts_well && (command.input.is_some() || command.flags.iter().any(is_question))).then_some(command)
    }

    pub fn with(tool: Tool, words: &[String]) -> Self {
        let mut command = Self { tool, flags: Vec::new(), input: None, dropped: Vec::new() };
        let (mut words, mut is_output, mut is_path) = (words.iter(), false, false);
        while let Some(word) = words.next() {
            // A flag that only passes the next one on shares its fate.
            let passer = Some(word).filter(|word| ["-Xclang", "-mllvm"].contains(&word.as_str()));
            let Some(word) = passer.map_or(Some(word), |_| words.next()) else { break };
            let (both, name) = (passer.into_iter().chain([word]).cloned(), word.trim_start_matches('<'));
            let is_macro = word.starts_with("-D") || command.flags.last().is_some_and(|last| last == "-D");
            if std::mem::take(&mut is_path) {
                command.dropped.push(word.clone());
            } else if std::mem::take(&mut is_output) || ["<", "-", "--", "-o-", "<source>"].contains(&&**word) {
                continue;
            } else if word == "-o" || word.trim_start_matches(['1', '2', '&']).starts_with('>') {
                is_output = word == "-o" || word.ends_with('>');
            } else if BEFORE_A_PATH.is_match(word) {
                is_path = true;
                command.dropped.push(word.clone());
            } else if !word.starts_with('-') && !is_macro && (name == "%s" || is_source(name)) {
                command.input = Some(name.rsplit('/').next().unwrap_or(name).to_owned()).filter(|name| name != "%s");
            } else if !is_macro && (NAMES_A_PATH.is_match(word) || word.contains('/')) {
                let owner = command.flags.pop_if(|last| !word.starts_with(['-', '@']) && last.starts_with("-f"));
                command.dropped.extend(owner.into_iter().chain([word.clone()]));
            } else {
                command.flags.extend(both);
            }
        }
        command
    }

    pub fn has(&self, flags: &[&str]) -> bool {
        self.flags.iter().any(|flag| flags.contains(&flag.as_str()))
    }

    pub fn reads_ir(&self) -> bool {
        self.tool != Tool::Clang || self.input.as_ref().is_some_and(|name| crate::case::loose::is_ir(Path::new(name)))
    }
}

impl std::fmt::Display for Command {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.tool)?;
        self.flags.iter().try_for_each(|flag| write!(f, " {}", quote(flag)))
    }
}

pub fn is_source(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
}

#[test]
fn a_pasted_line_keeps_what_decides_the_result() {
    for (line, expected) in [
        ("$ ./bin/llc-19 -mtriple=nvptx64 -O2 < /tmp/a.ll -o - 2>&1 | grep ld", "llc -mtriple=nvptx64 -O2"),
        (
            "me@host:~/w$ CUDA=1 clang++ -x cuda\u{a0}'my file.cu' -I /x -I../y -S > a.s",
            "clang --driver-mode=g++ -x cuda -S",
        ),
        (
            "%clang_cc1 -main-file-name a.c -triple amdgcn -fdebug-compilation-dir /x -DA=b/c %s",
            "clang -cc1 -triple amdgcn -DA=b/c",
        ),
        (
            "clang -Xclang -load -Xclang x.so -fplugin=x.so -B. @args -MD -MF d --cuda-path=x -Xclang -a a.c",
            "clang -Xclang -a",
        ),
        ("clang --version && opt -passes='default<O2>' a.ll", "opt '-passes=default<O2>'"),
        ("llc -O1 -o- a.ll; echo $?", "llc -O1"),
        ("/opt/bin/llc -o /app/output.s -O1 <source>", "llc -O1"),
        ("hipcc -O1 a.cpp", "clang -xhip -O1"),
        ("hipcc --version", ""),
        ("clang version 19.1.7", ""),
        ("llc crashes with -O2 on a.ll", ""),
    ] {
        assert_eq!(Command::all_in(line).iter().map(ToString::to_string).collect::<String>(), expected, "{line}");
    }
}
