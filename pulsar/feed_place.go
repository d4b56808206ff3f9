package pulsar

import (
	"cmp"

	"github.com/apache/pulsar-client-go/pulsar"
)

// A place is where a message lies in its partition.
type place struct {
	ledger, entry int64
	index         int32 // in its batch
}

var nowhere = place{ledger: -1}

func placeOf(id pulsar.MessageID) place { return place{id.LedgerID(), id.EntryID(), id.BatchIdx()} }

func (p place) after(q place) bool {
	return cmp.Or(cmp.Compare(p.ledger, q.ledger), cmp.Compare(p.entry, q.entry), cmp.Compare(p.index, q.index)) > 0
}

// entryID names the whole batch that the message is in.
func (p place) entryID() pulsar.MessageID { return pulsar.NewMessageID(p.ledger, p.entry, -1, 0) }
