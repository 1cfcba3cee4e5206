//go:build s3

package main

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

func init() {
	uses = append(uses, func() { _, _ = s3.New(s3.Options{}).PutObject(context.Background(), nil) })
}
