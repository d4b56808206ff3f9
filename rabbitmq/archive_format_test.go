package rabbitmq

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// What these tests fix lies in users' queues and ledgers, so it may gain fields but not change.

var goldenID = driver.LetterID{Partition: 1, Offset: 42}

func TestLedgerFormat(t *testing.T) {
	at := time.UnixMilli(1767225600123)
	note := dated(wire.Note("orders-dlt", goldenID, driver.Dismissed), at)
	golden := amqp.Table{"hearken_note": "v1 letter=1:42 kind=dismissed dlt=orders-dlt", "hearken_noted": "1767225600123"}
	wantSame(t, "the ledger", note.Topic, "orders-dlt.ledger")
	wantSame(t, "a note", tableIn(note.Headers), golden)

	entry, _ := entryIn(&amqp.Delivery{Headers: golden}, "orders-dlt")
	wantSame(t, "its entry", entry, driver.Entry{Letter: goldenID, Kind: driver.Dismissed, Time: at})

	golden["hearken_withdrawn"] = true
	wantSame(t, "its withdrawal", tableIn(withdrawal(note).Headers), golden)
}

func TestLetterIDFormat(t *testing.T) {
	for _, again := range []amqp.Table{{}, {"x-delivery-count": int64(3)}} {
		again["n"] = int32(7)
		rec := letterOf(&amqp.Delivery{RoutingKey: "k", Body: []byte("b"), MessageId: "m", Timestamp: time.Unix(1767225600, 0), Headers: again}, "orders-dlt")
		wantSame(t, "the digest", digestOf(&rec), 1064346978015797207)
	}
}

func TestRedriveMarkOutlastsAMoveToTheTail(t *testing.T) {
	const mark = "v1 letter=1:42 dlt=orders-dlt"
	m, err := redriveOf("orders-dlt", &driver.Letter{ID: goldenID, Route: driver.Route{Topic: "orders"}}, false)
	if err != nil {
		t.Fatal(err)
	}
	wantSame(t, "the mark", textIn(m.Headers["hearken_first"].(amqp.Table), "redrive"), mark)

	moved := &amqp.Delivery{Headers: tableIn(requeued(&amqp.Delivery{Headers: m.Headers}, "orders", 2).Headers)}
	_, history := recordOf(moved, "orders", 0)
	if !history.Redriven || !history.Receipt("succeeded").Optional {
		t.Errorf("the history is %+v, want it redriven, with an optional receipt", history)
	}
	if _, history := recordOf(moved, "elsewhere", 0); history.Redriven {
		t.Error("the message counts as redriven in another queue")
	}
}
