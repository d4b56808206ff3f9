package wire

import (
	"bytes"
	"testing"

	"github.com/hearken-go/hearken/driver"
)

func TestReplyEqualsSprings(t *testing.T) {
	for variant, partition := range map[string]*int32{"": nil, "-text-correlation": nil, "-pinned-partition": new(int32(1))} {
		spring := springRecord(t, "reply"+variant)
		got := driver.Outgoing{Topic: "fallback", Partition: new(int32(5)), Body: spring.Body}
		Reply(springRecord(t, "request"+variant), &got)
		equal(t, "reply"+variant, got, driver.Outgoing{Topic: spring.Topic, Partition: partition, Key: spring.Key, Body: spring.Body, Headers: spring.Headers})
	}
}

func TestAReplyKeepsWhatTheRequestDoesNotName(t *testing.T) {
	own := driver.Outgoing{Topic: "fallback", Partition: new(int32(5)), Key: []byte("own")}
	got := own
	Reply(new(order()), &got)
	equal(t, "the reply", got, own)
}

func TestRequestEqualsSprings(t *testing.T) {
	want := springRecord(t, "request").Headers
	got, id := Request(driver.Outgoing{Headers: want[:1]}, "replies")
	if len(id) != len(want[2].Value) || bytes.Equal(id, want[2].Value) {
		t.Errorf("the id is %x, and Spring's is %x", id, want[2].Value)
	}
	want[2].Value = id
	equal(t, "headers", got.Headers, want)

	again, _ := Request(driver.Outgoing{Headers: springRecord(t, "request-pinned-partition").Headers}, "replies")
	equal(t, "a request passed on", keys(again.Headers), []string{replyTopicHeader, CorrelationHeader})
}
