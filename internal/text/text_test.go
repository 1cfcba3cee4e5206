package text_test

import (
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/text"
)

func TestAFileAsEditorsSaveIt(t *testing.T) {
	for data, want := range map[string]string{
		"": "", "é\r\n": "é\r\n", "\ufeffé": "é", "a\ufffd": "a\ufffd",
		"\xff\xfe\xe9\x00\x3d\xd8\x00\xde": "é😀", "\xfe\xff\x00\xe9\xd8\x3d\xde\x00": "é😀",
	} {
		if got, err := text.Decode([]byte(data)); got != want || err != nil {
			t.Errorf("%q gives %q, %v", data, got, err)
		}
	}
}

func TestWhatIsNotTextIsRefusedWithItsLine(t *testing.T) {
	for name, c := range map[string]struct{ data, want string }{
		"Latin-1":               {"a\ncaf\xe9\n", "line 2: this line is not UTF-8"},
		"Latin-1 after a mark":  {"\ufeffa\ncaf\xe9\n", "line 2: this line is not UTF-8"},
		"half a surrogate pair": {"\xff\xfea\x00\n\x00\x3d\xd8b\x00", "line 2: this line is not UTF-8 or UTF-16"},
		"UTF-16 that is cut":    {"\xff\xfea\x00b", "line 1: this line is not UTF-8 or UTF-16"},
		"UTF-16 without a mark": {"a\x00b\x00", "line 1: this line holds NUL"},
		"UTF-32":                {"\xff\xfe\x00\x00a\x00\x00\x00", "as UTF-32 does"},
	} {
		if _, err := text.Decode([]byte(c.data)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
