package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/rehearsal/scenario"
)

// leftInAccount names the region and the profile, which may have been set for this one call.
func leftInAccount(region string) string {
	var profile []string
	if name := os.Getenv("AWS_PROFILE"); name != "" {
		profile = []string{"--profile=" + name}
	}
	command := func(words ...string) string { return "\n  " + failure.Command(region, append(words, profile...)...) }
	return "Stopped before the clean-up ended. Look for stacks and instances that are left:" +
		command("cloudformation", "describe-stacks", "--query", "Stacks[?starts_with(StackName, `\"commandrunner-\"`)].StackName") +
		command("ec2", "describe-instances", "--filters", "Name=tag-key,Values=commandrunner:run", "--query", "Reservations[].Instances[].[InstanceId, State.Name]")
}

// onInterrupt makes a first Ctrl-C stop the rehearsal, which then cleans up,
// and a second one end the process, whose sandboxes die with it.
func onInterrupt(interrupt func(), screen *screen, account *aws.Config) (stop func()) {
	// Ctrl-C also ends the reader of a pipe, and the next line printed must not end the clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		screen.say(screen.stderr, "Interrupted: deleting what was created. Press Ctrl-C again to stop at once.")
		interrupt()
		// Only a person means it twice: a closing terminal or a supervisor may repeat its signal.
		for received := range signals {
			if received == os.Interrupt {
				break
			}
		}
		screen.stopProgress()
		if account != nil {
			screen.say(screen.stderr, leftInAccount(account.Region))
		}
		os.Exit(exitFailed)
	}()
	return func() { signal.Stop(signals) }
}

// begin returns the screen, and a context that Ctrl-C ends.
func begin(host scenario.Host) (ctx context.Context, screen *screen, end func()) {
	ctx, interrupt := context.WithCancel(context.Background())
	screen = newScreen(interrupt)
	stop := onInterrupt(interrupt, screen, host.AWS)
	return ctx, screen, func() { stop(); interrupt() }
}
