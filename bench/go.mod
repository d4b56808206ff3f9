module github.com/hearken-go/hearken/bench

go 1.26.0

replace github.com/hearken-go/hearken => ../

require (
	github.com/goccy/go-json v0.12.0
	github.com/hearken-go/hearken v0.0.0
	github.com/twmb/franz-go v1.22.3
	github.com/twmb/franz-go/pkg/kadm v1.20.0
)

require (
	github.com/klauspost/compress v1.20.3 // indirect
	github.com/pierrec/lz4/v4 v4.1.33 // indirect
	github.com/twmb/franz-go/pkg/kmsg v1.15.1 // indirect
	golang.org/x/time v0.16.0 // indirect
)
