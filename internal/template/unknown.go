package template

import (
	"slices"
	"strings"
)

// Unknown is something that only AWS could evaluate. A Value made from it holds
// something made up in its place: an id of AWS's form, or a stand-in such as "unknown-Db.Endpoint.Address".
type Unknown struct {
	Source Source
	// Name is the key of Inputs.Assumed, or for an SSMParameter of
	// Inputs.Parameters, that would make it known. It is "" if none would.
	Name   string
	Reason string // a noun phrase: "the attribute Db.Port"
	At     Position
}

// Source says why a value is unknown.
type Source uint8

// The sources of unknown values.
const (
	Uncreated    Source = iota + 1 // Ref or Fn::GetAtt of a resource that the caller does not create
	Import                         // another stack's output
	Macro                          // whatever a transform would make
	Dynamic                        // {{resolve:...}}
	SSMParameter                   // a parameter whose type is AWS::SSM::Parameter::Value
	Account                        // a fact about the account, such as its zones
	pending                        // a resource that has not run yet
)

// MadeUp reports whether it is of a resource that is never created. Any value will do for such a thing, since it exists nowhere.
func (u Unknown) MadeUp() bool { return u.Source == Uncreated }

// Fix says how the user can make it known.
func (in *Inputs) Fix(u Unknown) string {
	if u.Name == "" {
		return "Write the value out, or take it from a parameter."
	}
	return "Give the value" + in.with(u.Name, u.Source == SSMParameter) + "."
}

func (in *Inputs) with(name string, isParameter bool) string {
	if in.HowToGive == nil {
		return ""
	}
	return " with " + in.HowToGive(name, isParameter)
}

// MadeUp is what a Resolver answers for the id, such as "Db", or an attribute, such as "Db.Port", of a resource
// that is never created. Without a text it is a stand-in, which may be taken for a string or for a list.
func MadeUp(name, reason, text string) Value {
	why := Unknown{Source: Uncreated, Name: name, Reason: reason}
	if text == "" {
		return standIn(name, why)
	}
	return Value{Kind: String, Text: text, unknown: []Unknown{why}}
}

// Pending is what a Resolver answers for a resource that has not run yet.
func Pending(kind Kind) Value {
	return Value{Kind: kind, unknown: []Unknown{{Source: pending, Reason: "a resource that has not run yet"}}}
}

// standIn keeps to characters that mean nothing to a shell, because the text
// may end up in a command.
func standIn(label string, why Unknown) Value {
	harmless := func(r rune) rune {
		if isAlphanumeric(r) || r == '.' {
			return r
		}
		return '-'
	}
	return Value{Kind: String, Text: standInPrefix + strings.Map(harmless, label), shapeless: true, unknown: []Unknown{why}}
}

const standInPrefix = "unknown-"

// IsStandIn reports whether the value is a stand-in, or is made of such: its text has no form that AWS would take.
func (v Value) IsStandIn() bool { return !v.known() && strings.Contains(v.Text, standInPrefix) }

// IsPending reports whether any part of the value waits for a resource that has not run yet.
func (v Value) IsPending() bool {
	return v.anywhere(func(part Value) bool {
		return slices.ContainsFunc(part.unknown, func(u Unknown) bool { return u.Source == pending })
	})
}

// Unknowns lists, once each, the unknowns anywhere in the value.
func (v Value) Unknowns() []Unknown {
	var found []Unknown
	seen := map[string]bool{}
	v.walk(func(part Value) {
		for _, unknown := range part.unknown {
			if unknown.Source != pending && !seen[unknown.Reason] {
				seen[unknown.Reason] = true
				found = append(found, unknown)
			}
		}
	})
	return found
}

func (v Value) known() bool { return len(v.unknown) == 0 }
