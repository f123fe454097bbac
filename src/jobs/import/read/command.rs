//! A compiler's command line as someone pasted it, less whatever ties it to their machine.

use std::path::Path;

use crate::base::{patterns, quote};
use crate::case::Tool;

pub const EXTENSIONS: [&str; 16] =
    ["c", "cc", "cpp", "cxx", "cu", "hip", "cl", "clcpp", "i", "ii", "cui", "hipi", "ll", "bc", "mir", "C"];
pub const HEADERS: [&str; 6] = ["h", "hh", "hpp", "hxx", "cuh", "inc"];

patterns! {
    /// Each names a file, a folder or a program in the next word.
    BEFORE_A_PATH = r"^--?(o|I|L|B|M[FTQJ]|include(-pch)?|imacros|isystem|iquote|idirafter|isysroot|sysroot|config|load(-pass-plugin)?|main-file-name|resource-dir|dependency-file|internal-(externc-)?isystem|mlink-(builtin-bitcode|bitcode-file)|fcuda-include-gpubinary|dumpdir|[\w-]*-(path|tool|program)|exec-on-ir-change|ccc-[\w-]*|X(offload-)?linker)$";
    /// Each does so in itself, or writes a file beside the output.
    NAMES_A_PATH = r"^(@|-[ILB].|-o[\w-]*\.\w+$|-M{1,2}[DP]?$|--?(o|load[\w-]*|config[\w-]*|[\w-]*-(path|tool|program)|exec-on-ir-change)=|--?passes=.*\b(view|dot)-|--?(view|dot)-|-f(pass-)?plugin|-fuse-ld|-W[lpa],|--?save-temps|[^-]+\.(o|a|so|s|ptx)$)";
    INPUT = r"^(%s|\$\S+\.\w+|.*\.(txt|ir|llir))$";
    FLAG = r"^--?[a-zA-Z]";
    PROSE = r"^[a-zA-Z]+[,.:]?$";
    MAY_TAKE_A_VALUE = r"^--?[a-zA-Z-]+$|>$";
    /// What hipcc calls by another name, or has for itself.
    OF_HIPCC = r"^--(amdgpu-target=|genco$)";
}

#[derive(Clone, Debug)]
pub struct Command {
    pub tool: Tool,
    /// As it was typed, which may tell its release.
    pub program: String,
    pub flags: Vec<String>,
    /// The names of its files, without their folders.
    pub input: Option<String>,
    pub output: Option<String>,
    /// Whether it reads what the command before it prints.
    pub is_piped: bool,
    pub dropped: Vec<String>,
    pub standing: Standing,
}

/// How likely a command is to be the one that shows the bug, the likeliest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// A failure is quoted right after it.
    Failing,
    Typed,
    /// In a comment of the source, or in a stack dump.
    Noted,
    /// It is made of what the report mentions.
    Guessed,
    /// The `-cc1` line of a stack dump, which suits one release and one machine.
    Internal,
}

impl Command {
    /// Every compiler's command in a line of shell.
    pub fn all_in(line: &str) -> Vec<Self> {
        // A recipe would take the braces for a variable of its own.
        let line = line.replace('\u{a0}', " ").replace("${", "$_{");
        let words = shlex::split(super::transcript::split_prompt(&line).1).unwrap_or_default();
        let apart = |word: &String| match word.strip_suffix(';').filter(|last| !last.is_empty()) {
            Some(last) => vec![last.to_owned(), ";".into()],
            None => vec![word.clone()],
        };
        let (words, mut commands) = (Vec::from_iter(words.iter().flat_map(apart)), Vec::new());
        for pipeline in words.split(|word| ["||", "&&", ";"].contains(&&**word)) {
            let stages = pipeline.split(|word| ["|", "|&"].contains(&&**word)).enumerate();
            let compilers = stages.filter_map(|(index, words)| Self::of(words, index > 0)).enumerate();
            commands.extend(compilers.map(|(index, command)| Self { is_piped: index > 0, ..command }));
        }
        commands
    }

    pub fn of(words: &[String], follows_a_pipe: bool) -> Option<Self> {
        let is_prefix = |word: &&String| {
            ["not", "--crash", "time", "env", "ccache", "sccache", "gdb", "--args", "valgrind"].contains(&word.as_str())
                || word.contains('=')
        };
        let mut words = words.iter().skip_while(is_prefix);
        let program = words.next()?;
        let name = program.rsplit('/').next()?.trim_end_matches(".exe");
        let mut words = Vec::from_iter(words.cloned());
        let (tool, first): (_, &[&str]) = match name.trim_end_matches(|c: char| c.is_ascii_digit() || "-.".contains(c))
        {
            "%clang_cc" => (Tool::Clang, &["-cc1"]),
            "clang" | "amdclang" | "%clang" => (Tool::Clang, &[]),
            "clang++" | "amdclang++" | "%clangxx" if words.first().is_some_and(|it| it == "-cc1") => (Tool::Clang, &[]),
            "clang++" | "amdclang++" | "%clangxx" => (Tool::Clang, &["--driver-mode=g++"]),
            "hipcc" if words.iter().any(|word| word.starts_with("-O")) => (Tool::Clang, &["-xhip"]),
            "hipcc" => (Tool::Clang, &["-xhip", "-O3"]),
            "llc" => (Tool::Llc, &[]),
            "opt" => (Tool::Opt, &[]),
            _ => return None,
        };
        let renamed =
            |word: &String| OF_HIPCC.replace(word, if word == "--genco" { "-c" } else { "--offload-arch=" }).into();
        words = words.iter().map(renamed).collect();
        // A sentence may go on after it.
        let is_prose = |&at: &usize| {
            words[at..].len() > 1
                && words[at..at + 2].iter().all(|word| PROSE.is_match(word))
                && !MAY_TAKE_A_VALUE.is_match(&words[at - 1])
        };
        words.truncate((1..words.len()).find(is_prose).unwrap_or(usize::MAX));
        let mut command = Self { program: program.clone(), ..Self::with(tool, &words) };
        // A sentence can start with a compiler's name, and so can its banner and a line of source.
        let is_question = |flag: &String| FLAG.is_match(flag) && !["--version", "-v", "--help"].contains(&&**flag);
        let starts_well = command.flags.first().is_none_or(|flag| FLAG.is_match(flag));
        let is_one =
            starts_well && (follows_a_pipe || command.input.is_some() || command.flags.iter().any(is_question));
        command.flags.splice(..0, first.iter().map(|&flag| flag.into()));
        is_one.then_some(command)
    }

    /// With these flags, whatever they name.
    pub fn plain(tool: Tool, flags: Vec<String>, standing: Standing) -> Self {
        let (program, dropped) = (String::new(), Vec::new());
        Self { tool, program, flags, input: None, output: None, is_piped: false, dropped, standing }
    }

    pub fn with(tool: Tool, words: &[String]) -> Self {
        let mut command = Self::plain(tool, Vec::new(), Standing::Typed);
        let (mut words, mut is_output, mut is_path) = (words.iter(), false, false);
        while let Some(word) = words.next() {
            // A flag that only passes the next one on shares its fate.
            let passer = Some(word).filter(|word| ["-Xclang", "-mllvm"].contains(&word.as_str()));
            let Some(word) = passer.map_or(Some(word), |_| words.next()) else { break };
            let (both, name) = (passer.into_iter().chain([word]).cloned(), word.trim_start_matches('<'));
            let is_macro = word.starts_with("-D") || command.flags.last().is_some_and(|last| last == "-D");
            if std::mem::take(&mut is_path) {
                command.dropped.push(word.clone());
            } else if std::mem::take(&mut is_output) {
                command.output = command.output.or(Some(file_name(word)));
            } else if ["<", "-", "--", "-o-", "<source>"].contains(&&**word) {
                continue;
            } else if word == "-o" || word.trim_start_matches(['1', '2', '&']).starts_with('>') {
                is_output = word == "-o" || word.ends_with('>');
                command.output = command.output.or(word.strip_prefix('>').filter(|_| !is_output).map(file_name));
            } else if BEFORE_A_PATH.is_match(word) {
                is_path = true;
                command.dropped.push(word.clone());
            } else if !word.starts_with('-') && !is_macro && (INPUT.is_match(name) || is_source(name)) {
                command.dropped.extend(command.input.take());
                command.input = Some(file_name(name)).filter(|name| name != "%s");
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

    /// `None` if nothing in it tells.
    pub fn reads_ir(&self) -> Option<bool> {
        let named = self.input.as_deref().filter(|name| is_source(name));
        if self.tool == Tool::Clang { named.map(|name| crate::case::loose::is_ir(Path::new(name))) } else { Some(true) }
    }

    pub fn writes_ir(&self) -> bool {
        let stops = |flag: &String| ["-stop-", "-run-pass"].iter().any(|start| flag.contains(start));
        self.tool == Tool::Opt || self.has(&["-emit-llvm", "-emit-llvm-bc"]) || self.flags.iter().any(stops)
    }
}

pub fn file_name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or(path).into()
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
        ("hipcc --amdgpu-target=gfx908 a.cpp b.o", "clang -xhip -O3 --offload-arch=gfx908"),
        ("llc -mcpu gfx906 a.ll spins forever, so it hangs:", "llc -mcpu gfx906"),
        ("clang a.c -x cuda never ends", "clang -x cuda"),
        ("opt -= 1;", ""),
        ("opt -O1 -exec-on-ir-change=sh -print-changed-diff-path sh -passes=view-cfg a.ll", "opt -O1"),
        ("hipcc --version", ""),
        ("clang version 19.1.7", ""),
        ("llc crashes with -O2 on a.ll", ""),
    ] {
        assert_eq!(Command::all_in(line).iter().map(ToString::to_string).collect::<String>(), expected, "{line}");
    }
}
