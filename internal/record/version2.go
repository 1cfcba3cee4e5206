package record

import "encoding/json"

// version2 is the second release's record, which lay in Parameter Store. Its other fields are still as they were.
type version2 struct {
	Record
	earlier
	Unaccepted *struct {
		Output  string `json:"output"`
		Refused bool   `json:"refused"`
	} `json:"unaccepted"`
}

// earlier is what both of the earlier versions have, and this one doesn't.
type earlier struct {
	Serial int `json:"serial"`
	// FailedDeletes counts the runs of DeleteCommand that were given up on. The next one's token was made from it.
	FailedDeletes int `json:"failedDeletes"`
}

func fromVersion2(document []byte) (*Record, earlier, error) {
	var old version2
	err := json.Unmarshal(document, &old)
	if old.Unaccepted != nil && !old.Unaccepted.Refused {
		old.Withheld = &old.Unaccepted.Output
	}
	return &old.Record, old.earlier, err
}
