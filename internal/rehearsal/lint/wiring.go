package lint

import (
	"cmp"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/placeholder"
	shell "github.com/example/commandrunner/internal/script"
	"github.com/example/commandrunner/internal/template"
)

// Placeholders take no time, so whatever a command needs is always there in a rehearsal. On AWS it is
// there only if the command depends on it, which also keeps it until DeleteCommand has run.

// wiring is one command among the resources of its stack, and of those around and inside that.
type wiring struct {
	Notes
	command *engine.Resource
	all     []*engine.Resource
	// server is the instance that it runs on, if a template declares that.
	server *placeholder.Server
	// gaps collects what its instance is found not to reach.
	gaps   *cloud.Gaps
	region string
}

// GroupAssociationType lets a security group be used in another VPC.
const GroupAssociationType = "AWS::EC2::SecurityGroupVpcAssociation"

// A need is a resource that a command can't do without.
type need struct {
	*engine.Resource
	what string
}

// Gaps are what a template's network keeps its instances from: by a command's path, or by a declared server's id.
type Gaps map[string]cloud.Gaps

// Wiring notes what may go wrong on AWS, and returns what is certain to.
func (r Linter) Wiring(stack *engine.Stack) Gaps {
	all, certain := stack.All(), Gaps{}
	for _, command := range all {
		if !command.IsCommand() {
			continue
		}
		server, key := placeholder.ServerOf(command), command.Path()
		if server != nil {
			key = server.ID()
		}
		found := certain[key]
		w := wiring{r.Notes, command, all, server, &found, r.Inputs.Region}
		w.noteUnmanagedRole()
		w.noteClosedEgress()
		w.noteUnordered(slices.Concat(w.serverNeeds(), w.roleNeeds(), w.secretNeeds(), w.networkNeeds(), w.ruleNeeds()))
		if slices.ContainsFunc(all, w.mayHideNetwork) {
			found = certain[key]
		}
		certain[key] = found
	}
	return certain
}

// mayHideNetwork is true of a module or an unread nested stack that the command waits for, which may add routes or rules.
func (w wiring) mayHideNetwork(r *engine.Resource) bool {
	isRead := slices.ContainsFunc(w.all, func(inner *engine.Resource) bool { return inner.Stack.Parent == r })
	hides := strings.HasSuffix(r.Type, "::MODULE") || template.NestedProperty[r.Type] != "" && !isRead
	return hides && comesAfter(w.command, r)
}

// property takes what describes a launch from the server, if there is one.
func (w wiring) property(name string) string {
	if w.server == nil {
		return w.command.Properties.Get(name).Text
	}
	return cmp.Or(w.command.Properties.Get(name).Text, w.server.Setting(name))
}

// find returns the resources of a type whose property is the value, or is a list that holds it.
// With no property, it looks at their ids. What is created only after the command does not count.
func (w wiring) find(what, resourceType, property, value string) (found []need) {
	if value == "" {
		return nil
	}
	for _, r := range w.all {
		if r.Type != resourceType {
			continue
		}
		v := r.Properties.Get(property)
		holds := v.Text == value || slices.ContainsFunc(v.Items, func(item template.Value) bool { return item.Text == value })
		if (holds || property == "" && r.PhysicalID == value) && !comesAfter(r, w.command) {
			found = append(found, need{r, what})
		}
	}
	return found
}

// serverNeeds matters for InstanceTags, which unlike an InstanceId refers to nothing.
func (w wiring) serverNeeds() []need {
	if w.server == nil || comesAfter(w.server.Resource, w.command) {
		return nil
	}
	return []need{{w.server.Resource, "where it runs"}}
}

func (w wiring) roleNeeds() []need {
	name := cmp.Or(RoleName(w.command), w.property("Role"))
	needs, role := w.find("its instance profile", "AWS::IAM::InstanceProfile", "", name), name
	if len(needs) == 0 {
		needs = w.find("its instance profile", "AWS::IAM::InstanceProfile", "Roles", name)
	} else if held := needs[0].Properties.Get("Roles").Items; len(held) > 0 {
		role = held[0].Text
	}
	if len(needs) == 0 && LacksRef(w.command) {
		id := strings.TrimSuffix(name, ".Arn")
		fix := "Write: Role: !Ref " + id
		if w.command.Definition().Template().TypeOf(id) == "AWS::IAM::Role" {
			fix = "Set Role to the !Ref of an AWS::IAM::InstanceProfile that holds it."
		}
		w.NoteAt(w.command.Definition().Where("Properties", "Role"), "the Role of %s is the logical id %s, which is no name in IAM. %s", w.command.Path(), name, fix)
	}
	const what = "a policy of its role"
	return slices.Concat(needs, w.find(what, "AWS::IAM::Policy", "Roles", role),
		w.find(what, "AWS::IAM::ManagedPolicy", "Roles", role), w.find(what, "AWS::IAM::RolePolicy", "RoleName", role))
}

// RoleName returns the name in Role, which may be an ARN.
func RoleName(command *engine.Resource) string {
	if role := command.Properties.Get("Role").Text; role != "" {
		return path.Base(role)
	}
	return ""
}

// LacksRef reports whether Role is written as the logical id of something that would give a role's name, or as its .Arn.
func LacksRef(command *engine.Resource) bool {
	name, t := command.Properties.Get("Role").Text, command.Definition().Template()
	isIAM := slices.Contains([]string{"AWS::IAM::InstanceProfile", "AWS::IAM::Role"}, t.TypeOf(strings.TrimSuffix(name, ".Arn")))
	return command.Definition().Spells("Role", name) && (isIAM || slices.Contains(t.ParameterNames(), name))
}

func (w wiring) secretNeeds() (needs []need) {
	for _, secret := range w.command.Properties.Get("Secrets").Fields {
		ref := job.ParseSecretRef(secret.Value.Text)
		needs = append(needs, w.find("one of its Secrets", placeholder.ParameterType, "", ref.ID)...)
		needs = append(needs, w.writersOf(ref.ID)...)
		keys := []string{ref.JSONKey}
		if ref.JSONKey == "" {
			keys = w.keysInScripts()
		}
		if i := slices.IndexFunc(keys, placeholder.IsAttachedKey); i >= 0 {
			needs = append(needs, w.find("which adds the key "+keys[i]+" to its secret", placeholder.AttachmentType, "", ref.ID)...)
		}
	}
	return needs
}

// calls lists the simple commands of all its scripts.
func (w wiring) calls() (calls []shell.Call) {
	for _, property := range scriptProperties {
		calls = append(calls, shell.Calls(w.property(property))...)
	}
	return calls
}

// keysInScripts returns the names in the scripts' jq filters, which pick fields out of a whole secret.
func (w wiring) keysInScripts() (keys []string) {
	for _, call := range w.calls() {
		if call.Has("jq") {
			keys = append(keys, strings.FieldsFunc(strings.Join(call, " "), func(r rune) bool { return !unicode.IsLetter(r) })...)
		}
	}
	return keys
}

// writersOf finds the other commands that have a secret in their SecretOutputs. One that runs later replaces what this one has read.
func (w wiring) writersOf(arn string) (needs []need) {
	for _, r := range w.all {
		stores := func(output template.Field) bool { return slices.Contains(placeholder.Aliases(output.Value.Text), arn) }
		if r.IsCommand() && r != w.command && slices.ContainsFunc(r.Properties.Get("SecretOutputs").Fields, stores) && !comesAfter(r, w.command) {
			needs = append(needs, need{r, "which stores one of its Secrets"})
		}
	}
	return needs
}

// ruleNeeds finds the separate rules that let the instance out, or let it in somewhere.
func (w wiring) ruleNeeds() (needs []need) {
	const ingress, admits = "AWS::EC2::SecurityGroupIngress", "a rule that admits it"
	for _, group := range GroupIDs(w.property("SecurityGroupId")) {
		needs = slices.Concat(needs, w.find(admits, ingress, "SourceSecurityGroupId", group),
			w.find("a rule that lets it out", "AWS::EC2::SecurityGroupEgress", "GroupId", group),
			w.find("which lets it use its security group", GroupAssociationType, "GroupId", group))
	}
	// A rule for a range of addresses counts if it is the only way into a group that the command waits for, such as a database's.
	isAdmitted := func(group string) bool {
		return slices.ContainsFunc(needs, func(rule need) bool { return rule.Properties.Get("GroupId").Text == group })
	}
	for _, subnet := range w.find("", placeholder.SubnetType, "", w.property("SubnetId")) {
		block, _ := netip.ParsePrefix(subnet.Properties.Get("CidrBlock").Text)
		for _, r := range w.all {
			if r.Type != "AWS::EC2::SecurityGroup" || !comesAfter(w.command, r) || isAdmitted(r.PhysicalID) || strings.Contains(w.property("SecurityGroupId"), r.PhysicalID) {
				continue
			}
			for _, rule := range w.find(admits, ingress, "GroupId", r.PhysicalID) {
				if admitted, _ := netip.ParsePrefix(rule.Properties.Get("CidrIp").Text); admitted.Overlaps(block) {
					needs = append(needs, rule)
				}
			}
		}
	}
	return needs
}

// GroupIDs splits a SecurityGroupId.
func GroupIDs(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

func (w wiring) isOrdered(needs []need) bool {
	return !slices.ContainsFunc(needs, func(n need) bool { return !comesAfter(w.command, n.Resource) })
}

// noteUnordered gives one note for each DependsOn that is short: the command's own, or that of a nested stack around it.
func (w wiring) noteUnordered(needs []need) {
	missing := map[string][]need{}
	for _, n := range needs {
		waiter, _ := siblings(w.command, n.Resource)
		listed := slices.ContainsFunc(missing[waiter.Path()], func(other need) bool { return other.Resource == n.Resource })
		if !listed && !comesAfter(w.command, n.Resource) {
			missing[waiter.Path()] = append(missing[waiter.Path()], n)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		waiter, _ := siblings(w.command, missing[name][0].Resource)
		var awaited []*template.Resource
		var described []string
		for _, n := range missing[name] {
			if _, sibling := siblings(w.command, n.Resource); !slices.Contains(awaited, sibling.Definition()) {
				awaited = append(awaited, sibling.Definition())
			}
			described = append(described, n.Path()+" ("+n.what+")")
		}
		w.NoteAt(waiter.Definition().Where("DependsOn"), "nothing makes %s wait for %s, so on AWS its commands may run too early, or too late on delete. %s",
			w.command.Path(), strings.Join(described, ", "), howToWait(waiter.Definition(), awaited))
	}
}

// howToWait keeps out of DependsOn what may be absent while the waiter exists, since that would break the template.
func howToWait(waiter *template.Resource, awaited []*template.Resource) string {
	var always, sometimes, advice []string
	for _, r := range awaited {
		if condition := r.Condition(); condition == "" || condition == waiter.Condition() {
			always = append(always, r.Name)
		} else {
			sometimes = append(sometimes, r.Template().ConditionalWait(r.Name))
		}
	}
	if len(always) > 0 {
		advice = append(advice, "this line: DependsOn: ["+strings.Join(append(waiter.WrittenDependsOn(), always...), ", ")+"]")
	}
	if len(sometimes) > 0 {
		advice = append(advice, "this, for what has a Condition: Metadata: {"+strings.Join(sometimes, ", ")+"}")
	}
	return "Give " + waiter.Name + " " + strings.Join(advice, " and ")
}

// siblings returns the two resources, or the nested stacks around them, in the innermost stack that holds both.
func siblings(a, b *engine.Resource) (_, _ *engine.Resource) {
	for ; ; a = a.Stack.Parent {
		for outer := b; outer != nil; outer = outer.Stack.Parent {
			if outer.Stack == a.Stack {
				return a, outer
			}
		}
	}
}

// comesAfter reports whether CloudFormation starts on one resource only when another is complete.
func comesAfter(later, earlier *engine.Resource) bool {
	later, earlier = siblings(later, earlier)
	queue, seen := slices.Clone(later.Definition().DependsOn), map[string]bool{}
	for i := 0; i < len(queue); i++ {
		if name := queue[i]; !seen[name] {
			seen[name] = true
			queue = append(queue, later.Stack.Resource(name).Definition().DependsOn...)
		}
	}
	return seen[earlier.Name]
}
