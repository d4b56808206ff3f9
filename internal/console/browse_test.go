package console

import (
	"bytes"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hearken-go/hearken"
)

func TestTopicsAndCauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{Topics: []string{"parking/lot"}})
		s.fail(3, "order %d not found")
		s.get("/").has("/causes?topic=orders-dlt", "/causes?topic=parking%2flot")
		s.get("/causes?topic=orders-dlt").has("3 dead letters", "1 cause<", "order <var>&lt;n&gt;</var> not found")

		s.fail(2, "card %d declined")
		s.get("/causes?topic=orders-dlt").has("5 dead letters", "2 causes", `<rect class="series1"`, "3 open", "2 open")
		s.get("/causes?topic=orders-dlt&state=succeeded").has("No letter meets the filter")
	})
}

func TestListIsPagedAndFiltered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{})
		s.fail(120, "order %d not found")
		s.fail(1, "card %d declined")
		const list = "/letters?topic=orders-dlt&body=order"
		s.get(list).has("1–50 of 120", "order 1119", "order 1070", "?body=order&amp;page=2").lacks("order 1069", "declined", "Previous")
		s.get(list+"&page=3").has("101–120 of 120", "order 1019", "order 1000", "page=2").lacks("order 1020", "Next")
		s.get(list+"&page=99999999999999999999").has("no letters here", "page=3")
		s.get(list + "&page=-1").has("1–50 of 120")
	})
}

func TestBadRequestsAreExplained(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{})
		s.fail(1, "order %d not found")
		for target, status := range map[string]int{
			"/causes":                             400,
			"/letter?topic=orders-dlt":            400,
			"/letter?topic=orders-dlt&id=first":   400,
			"/letter?topic=orders-dlt&id=0:7":     404,
			"/letters?topic=orders-dlt&state=odd": 400,
			"/letters?topic=orders-dlt&since=odd": 400,
			"/letters?topic=orders-dlt&cause=odd": 400,
			"/redrive?topic=orders-dlt&limit=-1":  400,
			"/redrive?topic=orders-dlt&rate=NaN":  400,
			"/jobs/forgotten":                     404,
		} {
			s.do(request("GET", target, ""), status).has(`class="notice bad"`)
		}
	})
}

func TestHostileLettersAreInert(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const hostile = "\"><script>alert()</script>\x1b[2J\u202e\xff"
		s := newSite(t, Options{})
		s.run.Deliver(hearken.Outgoing{
			Topic: "orders", Key: []byte(hostile), Body: []byte(hostile + strings.Repeat("long ", 100_000)),
			Headers: []hearken.Header{{Key: hostile, Value: bytes.Repeat([]byte(hostile), 5000)}},
		})
		for _, path := range []string{"/causes", "/letters", "/letter", "/redrive", "/dismiss"} {
			page := s.get(path+"?topic=orders-dlt&id=0:0").lacks("<script>", "\x1b", "\u202e", "\xff")
			if page.Body.Len() > 256<<10 {
				t.Errorf("%s is %d bytes long", path, page.Body.Len())
			}
		}
		s.get("/letter?topic=orders-dlt&id=0:0").has(`&lt;script&gt;alert()&lt;/script&gt;\x1b[2J\u202e\xff`, "more bytes]", "binary")
	})
}

func TestLetterWithNoFailureIsShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{})
		s.broker.Publish(hearken.Outgoing{Topic: "orders-dlt", Headers: make([]hearken.Header, maxHeadersShown+2)})
		s.get("/letters?topic=orders-dlt").has("describe no failure")
		s.get("/letter?topic=orders-dlt&id=0:0").has("tombstone", "2 more headers")
	})
}

func TestPayload(t *testing.T) {
	deep := "[1e999," + strings.Repeat("[", 5000) + strings.Repeat("]", 5001)
	for body, want := range map[string]string{
		`{"id":12345678901234567890}`: "{\n  \"id\": 12345678901234567890\n}",
		`{"id":`:                      `{"id":`,
		deep:                          deep,
	} {
		if got := payloadOf([]byte(body)).Text; got != want {
			t.Errorf("%.40s shows as %.40q", body, got)
		}
	}
}
