package scan

import (
	"path"
	"strings"
	"sync"
)

// The rules, one row for each language. A row is built when a patch first
// names a file of its language.

var golang = sync.OnceValue(func() *language {
	return &language{
		syntax: syntax{comment: "//", block: true, quotes: `"'`, long: []string{"`"}, rawLong: true},
		collected: func(p string) bool {
			return strings.HasSuffix(p, "_test.go") && !inDir(p, "testdata") && !strings.Contains("/"+p, "/_") && !strings.Contains("/"+p, "/.")
		},
		test:     re("func ", `^func (?:\([^)]*\) )?((?:Test|Fuzz)(?:[^a-z(][^(]*)?)\((?:\w+ \*[\w.]*[TFC]\b|\)|$)`),
		function: re("func", `^func (?:\([^)]*\) )?(\w+)|^(\w+) :?= func\(`),
		assert: re(".Err|.Fa|ssert|equire|xpect|heck|erify|ust|(t,|(tb,|, t|.Equal|.True|.Nil|.No|.Len|.Contains",
			`\b(?:t|tb|b|f|c|tt|T\(\))\.(?:Error|Fatal|Fail)(?:f|Now)?\((?:[^)]|$)|\.Fail(?:Now)?\(|\b(?:assert|require|is|must)\.[A-Z]\w*\(|\b(?:[aA]ssert|[eE]xpect|[cC]heck|[vV]erify|[rR]equire)\w*\(|^[\w.]+\(tb?,|^[\w.]+\(.*, t[,)]|^(?:s|suite)\.(?:Equal|True|False|Nil|No|Len|Contains|Error)`),
		routine: re("err|Err", `\berr\w* != nil|\.(?:NoError|NoErr|NilError)f?\(|Nil\(\w+, err\b|\(err, \w*\.?IsNil`),
		skip:    re(".Skip|PIt|XIt|Describe", `\b(?:t|tb|b|f|c|tt|s|suite|T\(\))\.Skip(?:f|Now)?\(|^[PX](?:It|Describe)\(`),
		focus:   re("FIt|FDescribe", `^F(?:It|Describe)\(`),
		exit:    re("Exit(0", `\bos\.Exit\(0\)`),
		debug:   re("rint|spew.", `^(?:print(?:ln)?|spew\.Dump)\(`),
		swallow: re("err|recover", `^_ = err\b|^if err != nil \{ ?(?:\}|return nil$)|^(?:_ = )?recover\(\)`),
	}
})

var python = sync.OnceValue(func() *language {
	return &language{
		syntax:    syntax{comment: "#", quotes: `"'`, long: []string{`"""`, `'''`}},
		collected: func(p string) bool { return baseIs(p, "test*.py", "*_test.py") },
		test:      re("def test", `^(?:async )?def (test\w*)`),
		function:  re("def ", `^(?:async )?def (\w+)`),
		assert:    re("assert|raises|warns|fail", `^assert\b|\b_?assert\w*\(|\bpytest\.(?:raises|warns|fail)\(|\bself\.fail\(|^raise Assert`),
		skip:      re("kip|xfail|expectedFailure|__test__", `\bmark\.(?:skip|xfail)|\bpytest\.(?:skip|xfail|importorskip)\(|^@(?:unittest\.)?(?:skip|expectedFailure)|\bskipTest\(|\bSkipTest\b.*\(|^raise .*SkipTest|^__test__ = False`),
		skipIf:    re("kip", `skipif|skipIf|skipUnless|importorskip`),
		disarms:   re("except", `^except\b.*\bAssertionError\b`),
		exit:      re("xit", `\b(?:_?exit|SystemExit)\(0?\)|\bpytest\.exit\(|\bexitstatus = 0`),
		debug:     re("breakpoint|set_trace", `^breakpoint\(\)|\bset_trace\(\)`),
		swallow:   re("except", `^except(?: (?:Base)?Exception(?: as \w+)?)?: ?(?:pass|\.\.\.)`),
	}
})

var javascript = sync.OnceValue(func() *language {
	return &language{
		syntax: syntax{comment: "//", block: true, quotes: `"'`, long: []string{"`"}, regexps: true},
		collected: func(p string) bool {
			return baseIs(p, `*[._\-]test.*`, `*[._\-]spec.*`, "*.cy.*", "test.*", "test-*") || inDir(p, "test", "tests", "__tests__", "spec")
		},
		test: re("it|test|specify", `^(?:await )?(?:(?:s?\d?t\d?|tt|tap|Deno|QUnit)\.)?[xf]?(?:it|test|specify)(?:\.(?:only|skip|todo|concurrent|serial|failing|fails|fixme|(?:each|skipIf|runIf)\(.*\)))*`+
			"(?: ?\\( ?['\"`]( *)['\"`]|(\\($|\\.each[(`]))"),
		function: re("function|=>", `^(?:export )?(?:default )?(?:async )?function\*? ?(\w+)|^(?:export )?(?:const|let|var) (\w+) = (?:async )?(?:function|\(.*\).*=>|\w+ =>)`),
		assert: re("xpect|ssert|should|t.|qual",
			`\b(?:expect|assert)\w*(?:\.\w+)*[(<]|\.should\b|^(?:await )?s?t\.(?:is|not|ok|true|false|same|match|throws|rejects|deep|strict|equal|fail|error|like|regex|snapshot|has)\w*\(|^\w*[eE]qual\(`),
		skip:    re("skip|todo|fixme|fail|xit|xtest|xdescribe|runIf", `\b(?:it|test|describe|suite|context|this|t|ctx)(?:\.\w+)?\.(?:skip|skipIf|runIf|todo|fixme|failing|fails)\b|^x(?:it|test|describe)[(.]|^(?:it|test|describe|t\.test)\(.*\{ ?(?:skip|todo):`),
		skipIf:  re("If|skip", `\.(?:skipIf|runIf)\(|skip: (?:[^t'" ]|t[^r])|\? .*\.skip|\.skip :`),
		focus:   re("only|fit|fdescribe", `\b(?:it|test|describe|suite|context)(?:\.\w+)?\.only\b|^f(?:it|describe)\( ?['"]`),
		exit:    re("exit", `\bprocess\.exit\(0?\)|\bprocess\.exitCode = 0`),
		debug:   re("console.|debugger", `^console\.(?:log|debug|dir|trace)\(|^debugger\b`),
		swallow: re("catch", `\bcatch ?(?:\(\w*\))? ?\{ ?\}|\.catch\(\(?\w*\)? ?=> ?\{ ?\}\)`),
	}
})

var rust = sync.OnceValue(func() *language {
	return &language{
		syntax:    syntax{comment: "//", block: true, long: []string{`"`}, lifetimes: true},
		collected: func(string) bool { return true },
		inline:    true,
		marker:    re("test", `^#\[(?:\w+::)*(?:test|rstest|test_case)\b`),
		function:  re("fn ", `\bfn (\$?\w+)`),
		assert:    re("assert|panic|unwrap_err|expect_err", `\b(?:prop_)?assert\w*!?\(|\bpanic!|\bshould_panic\b|\.(?:unwrap|expect)_err\(`),
		skip:      re("ignore|cfg(", `#\[ignore\b|#\[cfg_attr\(.*\bignore\b|^#!?\[cfg\((?:all\(test, ?)?(?:any\(\)|false|FALSE)`),
		skipIf:    re("cfg_attr", `cfg_attr`),
		disarms:   re("#[", `^#\[(?:should_panic|cfg\(feature)\b`),
		exit:      re("exit(0", `\bexit\(0\)`),
		debug:     re("dbg!", `\bdbg!`),
		swallow:   re("Err(_", `\bErr\(_\w*\) => (?:\{ ?\}|\(\))`),
	}
})

var java = sync.OnceValue(func() *language {
	return &language{
		syntax: syntax{comment: "//", block: true, quotes: `"'`, long: []string{`"""`}},
		collected: func(p string) bool {
			return baseIs(p, "Test*", "*Test.java", "*Tests.java", "*TestCase.java", "*IT.java") && !strings.Contains(p, "src/main/")
		},
		test:     re("void test", `^public void (test\w*)\(\)`),
		marker:   re("Test", `^@(?:\w+\.)*(?:Test|ParameterizedTest|RepeatedTest|TestFactory)\b`),
		function: re("void |public |private |protected |static ", `\b(?:void|(?:public|private|protected|static) [\w<>\[\],.? ]*?) (\w+) ?\(`),
		assert:   re("ssert|verify|fail|xpect", `\b(?:assert|verify|expect|andExpect)\w*\(|\bfail\(|^assert `),
		skip:     re("Disabled|Ignore|Enabled|ssum|enabled", `@(?:\w+\.)*(?:Disabled\w*|Ignore\b|Enabled[A-Z])|\bassume\w+\(|^@Test\(.*enabled ?= ?false`),
		skipIf:   re("abled|ssum", `@(?:Dis|En)abled[A-Z]|\bassume\w+\((?:[^ft]|f[^a]|t[^r])`),
		disarms:  re("expected|catch", `^@Test ?\(.*\bexpected|\bcatch ?\((?:final )?AssertionError\b`),
		exit:     re("exit(0", `\bSystem\.exit\(0\)`),
		debug:    re("System.|printStackTrace", `^System\.(?:out|err)\.print|\.printStackTrace\(\)`),
		swallow:  re("catch", `\bcatch ?\(.*\) ?\{ ?\}`),
	}
})

var php = sync.OnceValue(func() *language {
	return &language{
		syntax:    syntax{comment: "//", hash: true, block: true, quotes: `"'`, heredoc: re("<<<", `<<<['"]?(\w+)`)},
		collected: func(p string) bool { return baseIs(p, "*Test.php", "*Cest.php") },
		test:      re("test|it(", `^(?:final )?(?:public )?function (test\w*)|^(?:it|test)\(['"]( *)['"]`),
		marker:    re("Test|@test", `^#\[(?:[\w\\]*\\)?Test[\],]|^@test\b`),
		function:  re("function ", `\bfunction (\w+)`),
		assert:    re("ssert|xpect|fail|->to|->should", `\b(?:assert|expect)\w*\(|(?:->|::)fail\(|^(?:->not)?->to(?:Be|Equal|Have|Contain|Match|Throw)|->should(?:Not)?(?:Have|Receive|BeCalled)`),
		skip:      re("markTest|->skip|->todo|Requires", `\bmarkTest(?:Skipped|Incomplete)\(|\)->(?:skip|todo)\(|^#\[Requires`),
		skipIf:    re("Requires", `Requires`),
		focus:     re("->only", `^\}\)->only\(\)`),
		exit:      re("exit|die", `^(?:exit|die)(?:\(0?\))?;`),
		debug:     re("dump|print_r|dd(", `^(?:var_dump|print_r|dd|dump)\(`),
		swallow:   re("catch", `\bcatch ?\(.*\) ?\{ ?\}`),
	}
})

var ruby = sync.OnceValue(func() *language {
	return &language{
		syntax: syntax{comment: "#", quotes: `"'`, regexps: true, heredoc: re("<<|=begin", `<<[~-]?['"]?([A-Z_]{2,})|^(=begin)`)},
		collected: func(p string) bool {
			return baseIs(p, "*_spec.rb", "*_test.rb", "test_*.rb", "spec_*.rb") && !strings.HasSuffix(path.Base(p), "_helper.rb")
		},
		test:     re("test|it|specify|scenario|should|example", `^def (test_\w*)|^[xf]?(?:it|test|specify|scenario|should|example|it_behaves_like|include_examples)[ (]['"]( *)['"]|^[xf]?(?:it|specify) (\{.*|do$)`),
		function: re("def ", `^def (?:self\.)?(\w+)`),
		assert:   re("assert|refute|expect|should|must_|wont_|flunk", `\b(?:assert|refute|flunk)\w*\b|\bexpect ?[({]|\bis_expected\b|\.(?:should|must_|wont_)`),
		skip:     re("skip|pending|omit|xit|xdescribe|xcontext|xspecify|xscenario", `^(?:skip|pending|omit)(?:$|[ (][^=])|^x(?:it|describe|context|specify|scenario)\b|^(?:it|(?:RSpec\.)?describe|context)\b.*, (?::skip\b|:pending\b|skip:|pending:)`),
		skipIf:   re(" if | unless ", ` (?:if|unless) `),
		focus:    re("focus|fit|fdescribe|fcontext", `^f(?:it|describe|context)[ (]['"A-Z]|^(?:it|(?:RSpec\.)?describe|context)\b.*, (?::focus\b|focus: true)`),
		exit:     re("exit", `(?:^|\{ ?)exit!?(?:[ (](?:0|true)\)?)?(?: ?\})?$`),
		debug:    re("binding.|byebug|debugger|pp ", `\bbinding\.(?:pry|irb)\b|^(?:byebug|debugger)$|^pp `),
		swallow:  re("rescue", `\brescue nil\b|^rescue(?: \w+)?(?: => \w+)? (?:end|nil)$`),
	}
})

// Rules that read the same in every language.
var common = sync.OnceValue(func() (c struct{ tautology, leave, condition, never, placeholder, constant *pattern }) {
	c.tautology = re("rue|1|NotToPerform", `^(?:\S*expectNotToPerformAssertions\(\)|expect\(true\)\.to (?:be|eq) true|\S*(?:assert|require)\S*[ (](?:t, )?(?:[tT]rue|1 == 1|1, 1|[tT]rue, [tT]rue)\)?|expect\((?:true|1)\)\.to\w*[ (\w]*(?:true|1|\()\)|assert .* or True);?$`)
	c.leave = re("return|next", `(?:^|[{:)] ?)(?:return|next)(?: None| Ok\(\(\)\)| done\(\))?;?(?: ?\}| if .*| unless .*)?$`)
	c.condition = re("if|else|unless|case|when|catch|except|rescue|default", `^(?:\} ?)?(?:if|elif|elsif|else|unless|case|when|catch|except|rescue|default)\b`)
	c.never = re("false|False|0", `^if ?\(?(?:false|False|0)\b ?(?:\)|\{|:|&&|and|$)|^if .*(?:&& false|and False)\b`)
	c.placeholder = re("TODO|FIXME|XXX|mplemented|todo!|laceholder|ipsum|real implementation",
		`(?:^|[^.\w])(?:TODO|FIXME|XXX)\b|(?i:\bnot (?:yet )?implemented\b|lorem ipsum|in a real implementation|(?://|#) ?placeholder)|\b(?:todo|unimplemented)!|raise NotImplementedError`)
	c.constant = re("", `^(?:pass|\.\.\.|(?:return ?)?(?:nil|null|None|undefined|[tT]rue|false|False|-?\d+|" *"|' *'|\[\]|\{\})?(?:, nil)?;?)$`)
	return c
})
