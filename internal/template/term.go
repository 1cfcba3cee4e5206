package template

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A term stands in a text for a value that is not known, as x does in algebra: equal terms are equal values.
// It is a mark and a digest. The marks are Unicode's noncharacters, which no template holds.

// TermKind is what little is known of a term's value.
type TermKind rune

// The kinds of term.
const (
	AnyValue      TermKind = '\uFDD0' + iota
	OptionalValue          // it may be AWS::NoValue
	ResourceID             // the id of a resource: never blank
	RandomID               // an id of a fixed length, which no other RandomID equals
)

const (
	termMarks  = "\uFDD0\uFDD1\uFDD2\uFDD3"
	digestSize = 12
	termSize   = len("\uFDD0") + 2*digestSize
)

// Term returns the term for a name, which is for people to read. Terms of one name differ if their versions do.
func Term(kind TermKind, name, version string) Value {
	why := Unknown{Source: Account, Name: name, Reason: strings.TrimSpace(name + " " + version)}
	if kind == ResourceID || kind == RandomID {
		why.Source = Uncreated
	}
	term := termOf(kind, why.Reason)
	term.unknown = []Unknown{why}
	return term
}

// termOf returns the term for what an operation makes of its arguments.
func termOf(kind TermKind, operation string, arguments ...Value) Value {
	term := Value{Kind: String, shapeless: true}
	plain := []any{operation}
	for _, argument := range arguments {
		plain = append(plain, argument.Plain())
		term.unknown = append(term.unknown, argument.Unknowns()...)
		argument.walk(func(part Value) { term.origins |= part.origins })
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", plain))
	term.Text = fmt.Sprintf("%c%x", kind, sum[:digestSize])
	return term
}

// Concatenate joins texts, which may hold terms.
func Concatenate(parts ...Value) Value {
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
	}
	return Text(text.String()).From(parts...)
}

// Secret returns a String that no message may quote.
func Secret(text string) Value { return Value{Kind: String, Text: text, origins: NoEcho} }

// HasTerm reports whether there is a term anywhere in the value.
func (v Value) HasTerm() bool {
	return v.anywhere(func(part Value) bool { return strings.ContainsAny(part.Text, termMarks) })
}

// IsTerm reports whether nothing at all is known of the value: it is made of terms alone.
func (v Value) IsTerm() bool {
	rest := v.Text
	for isTerm(rest) {
		rest = rest[termSize:]
	}
	return rest == "" && v.Text != ""
}

// IsOptional reports whether the value may turn out to be AWS::NoValue.
func (v Value) IsOptional() bool { return len(v.Text) == termSize && kindOf(v.Text) == OptionalValue }

func kindOf(symbol string) TermKind {
	mark, _ := utf8.DecodeRuneInString(symbol)
	return TermKind(mark)
}

func isTerm(symbol string) bool {
	return len(symbol) >= termSize && strings.ContainsRune(termMarks, rune(kindOf(symbol)))
}

func isLetter(symbol string) bool { return !isTerm(symbol) }

// symbols splits a text into its bytes and its terms.
func symbols(text string) []string {
	all := make([]string, 0, len(text))
	for text != "" {
		size := 1
		if isTerm(text) {
			size = termSize
		}
		all = append(all, text[:size])
		text = text[size:]
	}
	return all
}

// Likeness is the result of comparing values that may hold terms. A whole differs as much as its most different part.
type Likeness uint8

// The likenesses.
const (
	Same Likeness = iota
	MayDiffer
	Differs
)

// Compare says whether two values are equal, whatever their terms stand for.
func Compare(a, b Value) Likeness {
	switch {
	case a.Kind == String && b.Kind == String:
		return compareTexts(a, b)
	case a.IsOptional() || b.IsOptional():
		return MayDiffer
	case a.Kind != None && b.IsTerm(), b.Kind != None && a.IsTerm(): // a term may be a list or a map
		return MayDiffer
	case a.Kind != b.Kind || len(a.Items) != len(b.Items):
		return Differs
	}
	likeness := Same
	for i, item := range a.Items {
		likeness = max(likeness, Compare(item, b.Items[i]))
	}
	for _, field := range a.Fields {
		likeness = max(likeness, Compare(field.Value, b.Get(field.Name)))
	}
	for _, field := range b.Fields {
		if a.Get(field.Name).Kind == None {
			likeness = max(likeness, Compare(Value{}, field.Value))
		}
	}
	return likeness
}

// compareTexts cancels what two texts share at either end, and looks at the ends of the rest.
func compareTexts(first, second Value) Likeness {
	if first.Text == second.Text {
		return Same
	}
	a, b := symbols(first.Text), symbols(second.Text)
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	if len(a) == 0 || len(b) == 0 {
		if slices.ContainsFunc(slices.Concat(a, b), isNeverBlank) {
			return Differs
		}
		return MayDiffer
	}
	if surelyDiffer(a[0], b[0]) || surelyDiffer(a[len(a)-1], b[len(b)-1]) {
		return Differs
	}
	return MayDiffer
}

func isNeverBlank(symbol string) bool {
	return isLetter(symbol) || kindOf(symbol) == ResourceID || kindOf(symbol) == RandomID
}

// surelyDiffer takes two symbols that are not the same.
func surelyDiffer(a, b string) bool {
	return isLetter(a) && isLetter(b) || kindOf(a) == RandomID && kindOf(b) == RandomID
}
