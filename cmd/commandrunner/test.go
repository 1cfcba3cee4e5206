package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/scenario"
)

type testCommand struct {
	Files   []string `arg:"" name:"file" sep:"none" help:"A scenario, in YAML or JSON."`
	JUnit   string   `name:"junit" placeholder:"FILE" help:"Also write the results as JUnit XML."`
	Verbose bool     `short:"v" help:"Print events and commands' output, as try does."`
	hostFlags
}

// Help is the text that kong shows under the command's summary.
func (*testCommand) Help() string {
	return `Rehearses each scenario in an account of its own, and compares what each step reports with what it expects. A scenario:

	steps:
	  - template: app.yaml
	    parameters: {Commit: a}
	    expect: {outputs: {Action: Create}}
	  - parameters: {Commit: b}
	    expect: {resources: {SmokeTest: {runs: 1, log: {contains: passed}}}}

Beside steps it may have configuration, assume, secrets, stubs, mounts, faults, deny, network, env, delete and leftovers. Paths are relative to the file.

Examples:

	commandrunner test app.test.yaml
	commandrunner test tests/*.test.yaml --junit results.xml

The exit status is 0 when every scenario passed, 2 for a bad call or a scenario or template that can't be read or resolved, and 1 otherwise.`
}

// A result is what became of one scenario.
type result struct {
	file string
	took time.Duration
	// problems are its differences or, if it is broken, why it could not be played.
	problems []string
	broken   bool
	notes    []string
}

// run plays the scenarios, and returns the exit status.
func (c *testCommand) run() int {
	scenarios, unread := c.load()
	host, err := c.host()
	if err = errors.Join(err, c.writeJUnit(unread)); err != nil || len(unread) > 0 { // the file of an earlier run is gone too
		for _, r := range unread {
			complain(r.problems...)
		}
		complain(problemsOf(err)...)
		return exitBadCall
	}

	ctx, screen, end := begin(host)
	defer end()
	host.Bucket = c.bucket(host, screen)
	var results []result
	status, failed := exitOK, 0
	for _, s := range scenarios {
		r := c.play(ctx, s, host, screen)
		results = append(results, r)
		if r.print(screen); len(r.problems) > 0 {
			status, failed = max(status, exitFailed), failed+1
		}
		if r.broken {
			status = exitBadCall
		}
		if ctx.Err() != nil {
			status = max(status, exitFailed)
			break
		}
	}
	if err := c.writeJUnit(results); err != nil {
		complain(err.Error())
		status = max(status, exitFailed)
	}
	screen.say(screen.stdout, fmt.Sprintf("%d passed, %d failed", len(results)-failed, failed))
	return status
}

// load reads every file first, so that a mistake in the last shows before the first is played.
func (c *testCommand) load() (scenarios []*scenario.Scenario, unread []result) {
	for _, file := range c.Files {
		s, err := scenario.Load(file)
		problems := problemsOf(err)
		if err == nil {
			for _, problem := range problemsOf(s.Check(c.AWS)) {
				problems = append(problems, file+": "+problem)
			}
		}
		if scenarios = append(scenarios, s); len(problems) > 0 {
			unread = append(unread, result{file: file, problems: problems, broken: true})
		}
	}
	return scenarios, unread
}

func (c *testCommand) play(ctx context.Context, s *scenario.Scenario, host scenario.Host, screen *screen) result {
	r, began := result{file: s.File}, time.Now()
	printer := &printer{screen: screen, detail: onlyNotes, simulated: !c.AWS}
	if c.Verbose || c.Trace {
		printer.detail = everything
	}
	host.OnEvent = func(e rehearsal.Event) {
		if e.Kind == rehearsal.Note {
			r.notes = append(r.notes, e.Text)
		}
		printer.event(e)
	}
	report, err := s.Play(ctx, host)
	screen.stopProgress()
	r.took, r.problems, r.broken = time.Since(began), problemsOf(err), neverStarted(report, err)
	if err == nil {
		for _, difference := range s.Compare(report, c.AWS) {
			r.problems = append(r.problems, difference.String())
		}
	} else if len(report.Leftovers) > 0 {
		r.problems = append(r.problems, "left behind: "+strings.Join(report.Leftovers, ", "))
	}
	return r
}

func (r result) print(screen *screen) {
	verdict := screen.stdout.paint(green, "PASS")
	if len(r.problems) > 0 {
		verdict = screen.stdout.paint(red, "FAIL")
	}
	screen.say(screen.stdout, fmt.Sprintf("%s %s (%.1f s)", verdict, printable(r.file), r.took.Seconds()))
	if r.broken {
		complain(r.problems...)
		return
	}
	for _, problem := range r.problems {
		screen.say(screen.stdout, "  "+hang(printable(problem), 2))
	}
}

func (c *testCommand) writeJUnit(results []result) error {
	if c.JUnit == "" {
		return nil
	}
	if strings.HasSuffix(c.JUnit, ".yaml") || strings.HasSuffix(c.JUnit, ".yml") || strings.HasSuffix(c.JUnit, ".json") {
		return fmt.Errorf("--junit would overwrite %s, which looks like a scenario. Give it a file of its own, such as results.xml", c.JUnit)
	}
	if err := os.WriteFile(c.JUnit, junit(results), 0o666); err != nil {
		return fmt.Errorf("can't write the JUnit file: %w", err)
	}
	return nil
}
