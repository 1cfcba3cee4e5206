package mask_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/agent/mask"
)

func hiding(values ...string) *mask.Set {
	var masks mask.Set
	for _, value := range values {
		masks.Add(value)
	}
	return &masks
}

func TestWhatIsMasked(t *testing.T) {
	for name, c := range map[string]struct {
		values        []string
		output, shown string
	}{
		"short: a whole word":        {[]string{"app"}, "applying app, my_app (app)", "applying ***, my_app (***)"},
		"short, inside a longer one": {[]string{"a", "a-b"}, "a-bc a-b", "***-bc ***"},
		"six bytes: anywhere":        {[]string{"walnut"}, "xwalnuts", "x***s"},
		"two overlap":                {[]string{"tulip-ab", "ab-Kettle"}, "<tulip-ab-Kettle>", "<***>"},
		"one overlaps itself":        {[]string{"nut-nut"}, "<nut-nut-nut>", "<***>"},
		"quotes at its ends":         {[]string{"$ecret'"}, "<$ecret'>", "<***>"},
		"short lines, whole":         {[]string{"ab\ncd\n"}, "xab\ncd\ny", "x***\n***\ny"},
		"percent-encoded":            {[]string{"p@ss w/rd!"}, "p%40ss%20w%2Frd! p%40ss+w%2Frd%21", "*** ***"},
		"as curl encodes it":         {[]string{"Xk9/wal nut+="}, "p=Xk9%2fwal+nut%2b%3d", "p=***"},
		"as a browser's form does":   {[]string{"Xk9!wal*nut~"}, "p=Xk9%21wal*nut%7E", "p=***"},
		"as Go writes JSON":          {[]string{"<wäl&\n>"}, `a \u003cwäl\u0026\n\u003e`, "a ***"},
		"as encodeURI writes it":     {[]string{"a b/c+d%"}, "<a%20b/c+d%25>", "<***>"},
		"lines":                      {[]string{"A=walnut\nexport B='p@ss w'\nC=true"}, "walnut p%40ss+w true", "*** *** true"},
		"a field, both ways":         {[]string{`{"a":"Z\u003cwal"}`}, `Z<wal Z\u003cwal`, "*** ***"},
		"JSON in JSON":               {[]string{`{"a": "{\"b\": \"inner\"}"}`}, "inner", "***"},
		"neither keys nor brackets":  {[]string{"{\n\"key\": true, \"n\": 10\n}"}, "{ key true 10 }", "{ key true 10 }"},
		"a URL's password":           {[]string{"db://app:p%40ssword@host/x"}, "p%40ssword p@ssword host", "*** *** host"},
		"a connection string's":      {[]string{"Server=db;Pwd=walnut;", "host=db password='tulip x'"}, "walnut, tulip x", "***, ***"},
		"a user with an @":           {[]string{"smtp://me@x.com:walnut@smtp.h:587"}, "walnut", "***"},
		"a token for a user":         {[]string{"https://ghp_walnut@example.com/a.git"}, "ghp_walnut", "***"},
		"Oracle's":                   {[]string{"jdbc:oracle:thin:scott/walnut@h:1521/x"}, "walnut", "***"},
		"up to the semicolon":        {[]string{"Server=h;Password=Zq9&x Lm2;", "Pwd=tu lip;Server=h"}, "Zq9&x Lm2, tu lip", "***, ***"},
		"a database's address": {
			[]string{`{"engine": "postgres", "username": "postgres", "password": "walnut", "host": "db.internal", "port": 5432, "dbname": "app"}`},
			"postgresql://postgres:walnut@db.internal:5432/app", "postgresql://postgres:***@db.internal:5432/app",
		},
		"a password that is the engine": {[]string{`{"engine": "postgres", "password": "postgres"}`}, "postgres", "***"},
		"empty":                         {[]string{""}, "a b", "a b"},
		"not across spaces":             {[]string{"123456"}, "1 2 3 4 5 6", "1 2 3 4 5 6"},
		"a value that is only quoting":  {[]string{`'"$`}, `a '"$ b`, "a *** b"},
	} {
		if got := hiding(c.values...).HideText(c.output); got != c.shown {
			t.Errorf("%s: got %q, want %q", name, got, c.shown)
		}
	}
}

func TestValueThatWouldTripAParserIsMasked(t *testing.T) {
	for _, unit := range []string{`\"`, "1", `"`, "[", " ", `{"a":"`} {
		value := "<" + strings.Repeat(unit, 1<<16/len(unit)) + ">"
		if got := hiding(value).HideText(value); got != "***" {
			t.Errorf("%q: got %.100q", unit, got)
		}
	}
}

// The target is that a megabyte of output costs the same with any number of masks.
func BenchmarkMasks(b *testing.B) {
	output := []byte(strings.Repeat("INFO step 123456 of \"the build\" has exported 4 files to /var/tmp/out\n", 15_000))
	for _, lines := range []int{1, 30, 3000} {
		var value strings.Builder
		for i := range lines {
			fmt.Fprintf(&value, "export KEY_%d='%x'\n", i, uint64(i+1)*0x9e3779b97f4a7c15>>24)
		}
		masks := hiding(value.String())
		b.Run(fmt.Sprint(lines, "-lines"), func(b *testing.B) {
			b.SetBytes(int64(len(output)))
			for b.Loop() {
				masks.Hide(output, 0, len(output))
			}
		})
	}
}

func TestBase64IsMaskedAtEveryAlignmentAndWrapped(t *testing.T) {
	const value = "tulip-Kettle-walnut?>~~and-a-long-tail-to-cross-a-line"
	for before := range 7 {
		for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			encoded := alphabet.EncodeToString([]byte(strings.Repeat("u", before) + value + "\n"))
			for _, output := range []string{encoded, encoded[:40] + "\r\n  " + encoded[40:]} {
				shown := strings.Join(strings.Fields(strings.ReplaceAll(hiding(value).HideText(output), "***", "")), "")
				if neighbours := len(encoded) - len(value)*8/6; len(shown) > neighbours+1 {
					t.Errorf("of %q, this shows: %q", output, shown)
				}
			}
		}
	}
}
