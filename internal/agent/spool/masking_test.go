package spool

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/example/commandrunner/internal/agent/mask"
)

// These tests take random secrets, random output that holds them, and random cuts.

var seeds = flag.Uint64("seeds", 8, "how many seeds each property of masking is tried with")

const (
	alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	punctuation  = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
	printable    = alphanumeric + punctuation + " "
	awkward      = "ab'\"\\$% \t\n"
)

var anyByte = func() string {
	all := make([]byte, 255)
	for i := range all {
		all[i] = byte(i + 1)
	}
	return string(all)
}()

type dice struct{ *rand.Rand }

func eachSeed(t *testing.T, property func(*testing.T, dice)) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { property(t, dice{rand.New(rand.NewPCG(seed, 0))}) })
	}
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) between(least, most int) int { return least + d.IntN(most-least+1) }

func (d dice) text(alphabet string, least, most int) string {
	text := make([]byte, d.between(least, most))
	for i := range text {
		text[i] = alphabet[d.IntN(len(alphabet))]
	}
	return string(text)
}

// inJSON is a string's inside as Go writes it or, with ascii, as Python does.
func inJSON(text string, ascii bool) string {
	quoted, _ := json.Marshal(text)
	var stored strings.Builder
	for _, r := range string(quoted[1 : len(quoted)-1]) {
		if r < 0x80 || !ascii {
			stored.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&stored, `\u%04x`, unit)
		}
	}
	return stored.String()
}

// jsonSecret returns a secret and its fields, both decoded and as stored.
func (d dice) jsonSecret() (whole string, fields []string) {
	ascii, number, letters := d.IntN(2) == 0, fmt.Sprint(d.between(1e6, 1e12)), []rune(printable+"ö€🙂\n\t")
	var stored []any
	for range 4 {
		value := make([]rune, d.between(6, 40))
		for i := range value {
			value[i] = pick(d, letters...)
		}
		stored = append(stored, inJSON(string(value), ascii))
		fields = append(fields, string(value), inJSON(string(value), ascii))
	}
	layout := pick(d, `{"user": "%s", "more": {"pass": "%s", "keys": ["%s", NUMBER]}, "last": "%s"}`,
		"{\n  \"user\": \"%s\",\n  \"more\": {\n    \"pass\": \"%s\",\n    \"keys\": [\n      \"%s\",\n      NUMBER\n    ]\n  },\n  \"last\": \"%s\"\n}")
	return fmt.Sprintf(strings.Replace(layout, "NUMBER", number, 1), stored...), append(fields, number)
}

var hasWord = regexp.MustCompile(`\w`)

// secrets returns some values, and every text of six bytes or more that they make secret.
func (d dice) secrets() (values, hidden []string) {
	for range d.between(1, 6) {
		other, value := "orders_app", d.text(printable, 6, 40)
		if values != nil {
			other = pick(d, values...)
			other = other[:min(len(other), 60)]
		}
		switch d.IntN(7) {
		case 0:
			value = d.text(anyByte, 6, 500)
		case 1:
			value = d.text(awkward, 6, 12) + "x"
		case 2:
			value = ""
			for range d.between(1, 8) {
				value += d.text(printable, 0, 70) + "\n"
			}
			value += d.text(printable, 0, 70) + "-end-\n"
		case 3: // it holds another
			value = d.text(printable, 1, 20) + other + d.text(printable, 0, 20)
		case 4: // it starts as another ends
			value = other[len(other)-4:] + d.text(printable, 6, 20)
		case 5:
			var fields []string
			value, fields = d.jsonSecret()
			hidden = append(hidden, fields...)
		}
		values = append(values, value)
	}
	if d.Float64() < 0.15 {
		values = append(values, d.text(pick(d, anyByte, printable, alphanumeric+"\n"), 1<<16, 1<<16))
	}
	for _, value := range values {
		lines := strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })
		hidden = append(hidden, slices.DeleteFunc(lines[:min(len(lines), 50)], func(line string) bool { return !hasWord.MatchString(line) })...)
	}
	return values, slices.DeleteFunc(append(hidden, values...), func(text string) bool { return len(text) < 6 })
}

// log sends the output through a spool in random pieces, with chunks that may be small enough for long lines to be cut.
func (d dice) log(values []string, output string) (log, lastWords string) {
	var masks mask.Set
	for _, value := range values {
		masks.Add(value)
	}
	cuts := []int{0, len(output)}
	for range d.IntN(31) {
		cuts = append(cuts, d.IntN(len(output)+1))
	}
	slices.Sort(cuts)
	var pieces []string
	for i := range cuts[1:] {
		pieces = append(pieces, output[cuts[i]:cuts[i+1]])
	}
	r := newReader(&masks)
	r.chunk = pick(d, 3000, 20_000, chunk)
	return strings.Join(printed(r, maxBacklog, pieces...), ""), r.LastWords()
}

func TestNoSecretSurvives(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) {
		values, hidden := d.secrets()
		shown := slices.Clone(values)
		for range 20 {
			shown = append(shown, pick(d, hidden...))
		}
		var output string
		for _, secret := range shown {
			output += d.text(pick(d, anyByte, alphanumeric, awkward), 0, pick(d, 0, 3, 2000)) + secret
		}
		log, lastWords := d.log(values, output)
		for _, text := range []string{log, lastWords} {
			if i := slices.IndexFunc(hidden, func(secret string) bool { return strings.Contains(text, secret) }); i >= 0 {
				t.Errorf("%.100q shows", hidden[i])
			}
			if !strings.Contains(text, "***") {
				t.Error("nothing was masked")
			}
		}
	})
}

func TestNoByteOfASecretIsLeftWhereverItIsCut(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) {
		values, hidden := d.secrets()
		// Between the secrets there are only separators, which no secret can run into.
		var output string
		for range 20 {
			secret := pick(d, hidden...)
			if first, _, _ := strings.Cut(secret, "\n"); len(first) >= 6 {
				output += strings.Repeat("\x01", pick(d, 2, 2990)) + secret
			}
		}
		log, _ := d.log(values, output)
		// A line's end, and a line of only brackets, are no secret by themselves, so a cut just after one shows it.
		for line := range strings.FieldsFuncSeq(log, func(r rune) bool { return r == '\n' || r == '\r' }) {
			if strings.Trim(line, "[]{}, \t") != "" && strings.Trim(line, "\x01*") != "" {
				t.Errorf("%.100q is left", strings.Trim(line, "\x01*"))
			}
		}
	})
}

func TestTextWithoutSecretsIsUnchanged(t *testing.T) {
	eachSeed(t, func(t *testing.T, d dice) {
		values, _ := d.secrets()
		// Any few letters could be a short line of some secret, so the words here are long.
		var output strings.Builder
		for range d.between(1, 2000) {
			output.WriteString("w" + d.text(alphanumeric, 8, 30) + "w" + pick(d, " ", "\n", "\n\n", "\r\n", "\t", "'", `"`, `\`, "$", "%", "\xff", "ö", ", ", "{"))
		}
		output.WriteString("unfinished")
		if log, _ := d.log(values, output.String()); log != output.String() {
			t.Error("the log is not the output")
		}
	})
}

const quotings = `set -x; test -n "$S"; copy=$S; export copy="$S"; list=("$S"); [[ $S == "$S" ]]; eval ": ${S@Q}"; bash -xc ": ${S@Q}"
set +x; declare -p S; printf '%q\n' "$S" "${S@Q}"; set -f; echo $S`

func TestNoQuotingShowsASecret(t *testing.T) {
	if exec.Command("bash", "-c", ": ${S@Q}").Run() != nil {
		t.Skip("this needs bash 4.4 or later")
	}
	between := append(strings.Split(punctuation, ""), " ", "  ", "\t", "\n", "\r\n", "\x01", "\x1b", "\x7f", "ö", "🙂", `\n`, "%41")
	eachSeed(t, func(t *testing.T, d dice) {
		var secret string
		for range d.between(2, 80) {
			secret += d.text("KQXZ", 4, 4)
			for range d.between(1, 3) {
				secret += pick(d, between...)
			}
		}
		secret += "."
		output := strings.Join([]string{url.QueryEscape(secret), strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"), inJSON(secret, false)}, "\n")
		for _, locale := range []string{"C", "C.UTF-8"} {
			bash := exec.Command("bash", "-c", quotings)
			bash.Env = []string{"S=" + secret, "LC_ALL=" + locale, "PATH=" + os.Getenv("PATH")}
			traced, err := bash.CombinedOutput()
			if err != nil {
				t.Fatal(err)
			}
			output += "\n" + string(traced)
		}
		log, _ := d.log([]string{secret}, output)
		if left := regexp.MustCompile(`.{0,20}[KQXZ]{2}.{0,20}`).FindString(strings.ReplaceAll(log, `\`, "")); left != "" {
			t.Errorf("%q is left of %q", left, secret)
		}
	})
}
