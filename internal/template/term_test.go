package template_test

import (
	"testing"

	"github.com/example/commandrunner/internal/template"
)

// withTerms makes a text in which X and Y are any values, R is a resource's id, and I and J are random ids.
func withTerms(text string) template.Value {
	kinds := map[rune]template.TermKind{
		'X': template.AnyValue, 'Y': template.AnyValue, 'R': template.ResourceID, 'I': template.RandomID, 'J': template.RandomID,
	}
	var parts []template.Value
	for _, letter := range text {
		part := template.Text(string(letter))
		if kind, isTerm := kinds[letter]; isTerm {
			part = template.Term(kind, string(letter), "")
		}
		parts = append(parts, part)
	}
	return template.Concatenate(parts...)
}

func TestCompareTexts(t *testing.T) {
	for want, pairs := range map[template.Likeness][][2]string{
		template.Same:      {{"", ""}, {"aXb", "aXb"}},
		template.MayDiffer: {{"X", "Y"}, {"X", "a"}, {"X", ""}, {"aXb", "aYb"}, {"Xa", "aX"}, {"aX", "Yb"}, {"R", "I"}, {"I", "a"}},
		template.Differs:   {{"é", "è"}, {"aX", "bY"}, {"Xa", "Yb"}, {"XaX", "XbX"}, {"X", "Xa"}, {"R", ""}, {"aI", "aJ"}},
	} {
		for _, pair := range pairs {
			a, b := withTerms(pair[0]), withTerms(pair[1])
			if template.Compare(a, b) != want || template.Compare(b, a) != want {
				t.Errorf("%q: got %d and %d, want %d", pair, template.Compare(a, b), template.Compare(b, a), want)
			}
		}
	}
}
