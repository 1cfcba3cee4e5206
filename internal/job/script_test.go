package job_test

import (
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
)

// longestLinks are of the longest region's name, id and token, and of a session token of 4 KB.
func longestLinks() job.Links {
	bucket := jobtest.Bucket{Origin: "https://commandrunner-123456789012-ap-southeast-7-an.s3.ap-southeast-7.amazonaws.com.cn"}
	links := bucket.Links(strings.Repeat("i", 64)+"/"+strings.Repeat("t", 64), job.Job{})
	for _, url := range []*string{&links.AMD64.URL, &links.ARM64.URL, &links.Job.URL, &links.DeleteJob} {
		*url += strings.Repeat("q", 450) // the rest of a signed query
	}
	links.AMD64.SHA256, links.ARM64.SHA256 = links.Job.SHA256, links.Job.SHA256
	return links
}

func TestUserDataFitsEC2AndReadsBack(t *testing.T) {
	want := new(jobtest.Bucket).UserData(job.Job{Timeout: time.Hour})
	want.Links = longestLinks()
	script, err := want.Script()
	if err != nil || len(script) > 16384 {
		t.Fatalf("got %d bytes and %v", len(script), err)
	}
	got, err := job.ParseUserData(script)
	equal(t, err, nil)
	equal(t, got, want)
	equal(t, strings.Split(script, "\n")[1], "shutdown -h +85")
}

func TestOrderReadsBackAndCanNeverPowerOff(t *testing.T) {
	want := job.Order{
		Links: longestLinks(), Kind: job.Run, Resource: "k3x9", Token: "a-1", Patient: true,
		Deadline: time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC), Patience: job.OrderPatience,
	}
	script, err := want.Script()
	equal(t, err, nil)
	got, err := job.ParseOrder(script)
	equal(t, err, nil)
	equal(t, got, want)
	for _, words := range []string{"{{", "shutdown", "reboot", "poweroff", "exit 194"} {
		if strings.Contains(script, words) {
			t.Errorf("the script holds %q", words)
		}
	}
}

func TestScriptRefusesWhatCouldBeReadAsCode(t *testing.T) {
	for name, spoil := range map[string]func(*job.Order){
		"a path as the id":     func(o *job.Order) { o.Resource = "../etc" },
		"a quote in the token": func(o *job.Order) { o.Token = "a'b" },
		"a label of two lines": func(o *job.Order) { o.Label = "a\nreboot" },
		"braces in a label":    func(o *job.Order) { o.Label = "{{ssm:/a}}" },
		"a quote in a URL":     func(o *job.Order) { o.Job.URL = "https://a/'b" },
		"no token":             func(o *job.Order) { o.Token = "" },
		"no kind":              func(o *job.Order) { o.Kind = "" },
	} {
		order := job.Order{Kind: job.Run, Resource: "r", Token: "t"}
		spoil(&order)
		if _, err := order.Script(); err == nil {
			t.Errorf("%s is taken", name)
		}
	}
}
