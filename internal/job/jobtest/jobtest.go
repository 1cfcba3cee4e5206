// Package jobtest stands in for the bucket, and builds what CloudFormation shows of an instance's signals.
package jobtest

import (
	"encoding/json"

	"github.com/example/commandrunner/internal/job"
)

// Succeeded is the signals that carry a result.
func Succeeded(result job.Result) []job.Signal { return job.Report{Result: result}.Signals() }

// Failed is the signal that carries a failure.
func Failed(failure job.Failure) job.Signal { return job.Report{Failure: &failure}.Signals()[0] }

// Data is the Data attribute of a wait condition that has received the signals.
func Data(signals []job.Signal) string {
	byID := map[string]string{}
	for _, signal := range signals {
		byID[signal.UniqueID] = signal.Data
	}
	data, _ := json.Marshal(byID) // strings always marshal
	return string(data)
}
