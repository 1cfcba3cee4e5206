// Package s3 has a real S3 server, SeaweedFS, judge the provider's use of its bucket. Its tests are
// skipped unless make test-s3 runs them.
//
// The server checks signatures, expiry and conditional writes. It knows no roles, so it judges
// neither the bucket's policy nor a session token.
package s3
