// Package mask hides secrets in what a command prints.
//
// A mask is plain bytes, searched for in two views of the output: as it is, and without the characters that
// bash quotes with. The second view finds a value however often it was quoted. A third, without white space, is
// for base64, which gets wrapped. The masks lie in radix trees,
// so the cost of a search depends on the text's length, and not on how many there are.
package mask

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/armon/go-radix"
)

const (
	// Context is how many bytes on each side of a cut masking must see. No mask is longer, however it is quoted.
	Context = 4000

	quoting = `\'"$`
	// maxWord is the longest mask that counts only as a whole word.
	maxWord = 5
	// maxMask makes several masks of a longer text, so that each fits Context.
	maxMask = 200
	// encodedMask is short, so that little shows of base64 whose next line has yet to be printed.
	encodedMask = 16
	// minField leaves shorter JSON fields, such as 0, alone: hiding them would only make the log unreadable.
	minField = 3
)

// Set is the secrets of one run. Its zero value hides nothing. It must not grow while it is being read.
type Set struct {
	masks, encoded *radix.Tree
	added          map[string]bool
}

var (
	// assigned is the value of a NAME=VALUE line, less its quotes. One of under six bytes, such as true, is taken for a setting.
	assigned = regexp.MustCompile(`(?m)^[\w. -]+=[ '"]*([^\s'"].{4,}[^\s'"])`)
	// jsonScalar is a string or a number, and what ends it if it is a field's key or value.
	jsonScalar = regexp.MustCompile(`("(?:\\.|[^"])*"?|[-\d][-+.\deE]*)\s*([]},:]?)`)
)

// Add hides a value from now on: whole, line by line, and part by part if it holds JSON, NAME=VALUE lines or a password.
func (s *Set) Add(value string) {
	if s.masks == nil {
		s.masks, s.encoded, s.added = radix.New(), radix.New(), map[string]bool{}
	}
	if s.added[value] {
		return
	}
	s.added[value] = true
	s.addText(value)
	s.addEncoded(value)
	for _, password := range Passwords(value) {
		s.Add(password)
	}
	for line := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line != value && strings.Trim(line, "[]{}, \t") != "" {
			s.addText(line)
		}
	}
	for _, match := range assigned.FindAllStringSubmatch(value, -1) {
		s.addText(match[1])
		s.addFields(match[1])
	}
	s.addFields(value)
}

// addFields takes each field as it is stored, and as it reads. It leaves alone a database's
// address, even where another field, such as the user postgres, is the same.
func (s *Set) addFields(value string) {
	var key string
	var fields [][2]string
	isAddress := map[string]bool{}
	for _, match := range jsonScalar.FindAllStringSubmatch(value, -1) {
		switch stored := strings.Trim(match[1], `"`); {
		case match[2] == ":":
			key = stored
			continue
		case IsAddress(key):
			isAddress[stored] = true
		case match[2] != "" && len(stored) >= minField:
			fields = append(fields, [2]string{key, match[1]})
		}
		key = ""
	}
	for _, field := range fields {
		key, stored := field[0], strings.Trim(field[1], `"`)
		if isAddress[stored] && !IsCredential(key) {
			continue
		}
		s.Add(stored)
		var text string
		if json.Unmarshal([]byte(field[1]), &text) == nil {
			s.Add(text)
		}
	}
}

// addEncoded hides a value inside the base64 of any longer text.
func (s *Set) addEncoded(value string) {
	if len(value) <= maxWord {
		return
	}
	for _, encoded := range encodings(value) {
		for _, piece := range pieces(encoded, encodedMask) {
			s.encoded.Insert(piece, nil)
		}
	}
}

// pieces cuts a text. The last piece reaches back, so that it is not short enough to match by chance.
func pieces(text string, size int) (all []string) {
	for end := size; end < len(text)+size; end += size {
		piece := text[:min(end, len(text))]
		all = append(all, piece[max(0, len(piece)-size):])
	}
	return all
}

func (s *Set) addText(text string) {
	all := spellings(text)
	// Unquoted, a variable is split into words, which are printed with single spaces between them.
	if words := strings.Join(strings.FieldsFunc(text, isSpace), " "); words != text {
		all = append(all, spellings(words)...)
	}
	for _, spelling := range all {
		for _, mask := range pieces(spelling, maxMask) {
			s.masks.Insert(mask, nil)
			s.masks.Insert(without(mask, quoting), nil)
		}
	}
}

// Hide returns data[from:to], with *** for each stretch that a mask covers in either view. The rest of data is context.
func (s *Set) Hide(data []byte, from, to int) []byte {
	if s.masks == nil {
		return data[from:to]
	}
	hidden := s.hiddenIn(string(data))
	shown := make([]byte, 0, to-from)
	for i := from; i < to; i++ {
		if !hidden[i] {
			shown = append(shown, data[i])
			continue
		}
		shown = append(shown, "***"...)
		for next := i + 1; next < to && (hidden[next] || isQuoting(data[next])); next++ {
			if hidden[next] {
				i = next
			}
		}
	}
	return shown
}

// HideText is Hide for a whole text.
func (s *Set) HideText(text string) string { return string(s.Hide([]byte(text), 0, len(text))) }

func (s *Set) hiddenIn(text string) []bool {
	hidden := covered(s.masks, text)
	if strings.ContainsAny(text, quoting) {
		coverWithout(hidden, s.masks, text, quoting)
	}
	if s.encoded.Len() > 0 {
		coverWithout(hidden, s.encoded, text, whiteSpace)
	}
	return hidden
}

// coverWithout adds what masks cover in the view that lacks those characters.
func coverWithout(hidden []bool, masks *radix.Tree, text, characters string) {
	inView := covered(masks, without(text, characters))
	for i := range len(text) {
		if strings.IndexByte(characters, text[i]) < 0 {
			hidden[i] = hidden[i] || inView[0]
			inView = inView[1:]
		}
	}
}

// covered says of each byte whether a mask covers it. Line ends always show.
func covered(masks *radix.Tree, text string) []bool {
	covered := make([]bool, len(text))
	reach := 0
	for i := range len(text) {
		reach = max(reach, i+longestAt(masks, text, i))
		covered[i] = i < reach && text[i] != '\n'
	}
	return covered
}

func longestAt(masks *radix.Tree, text string, start int) int {
	for end := len(text); ; {
		mask, _, _ := masks.LongestPrefix(text[start:end])
		if mask == "" || len(mask) > maxWord || isWholeWord(text, start, start+len(mask)) {
			return len(mask)
		}
		end = start + len(mask) - 1
	}
}

// Holds reports whether a text has the value in any spelling. It ignores white space, which an
// unquoted variable, other line ends and a JSON formatter all change, and then quoting too.
func Holds(text, value string) bool {
	for _, spelling := range spellings(strings.TrimFunc(value, isSpace)) {
		for _, ignored := range []string{whiteSpace, whiteSpace + quoting} {
			bare := without(spelling, ignored)
			if len(bare) > maxWord && strings.Contains(without(text, ignored), bare) {
				return true
			}
		}
		for start := range len(text) {
			if spelling != "" && strings.HasPrefix(text[start:], spelling) && isWholeWord(text, start, start+len(spelling)) {
				return true
			}
		}
	}
	return false
}

func isWholeWord(text string, start, end int) bool {
	return (start == 0 || !isWord(text[start-1])) && (end == len(text) || !isWord(text[end]))
}
