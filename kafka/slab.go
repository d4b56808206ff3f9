package kafka

import (
	"math/bits"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A slab is the structs that one batch is decoded into.
type slab struct {
	records []kgo.Record
	home    *sync.Pool
}

func (s *slab) free() {
	clear(s.records) // or they would keep the fetch's bytes alive
	s.home.Put(s)
}

// A slabPool reuses record structs, and never their bytes, which handlers may keep.
//
// It takes slabs back whole instead of through [kgo.Record.Recycle], which costs a
// tenth of all the work on a record, and would hand the bytes to any pool of the user's.
// A slab that it loses track of is left to the collector.
type slabPool struct {
	bySize [4 * bits.UintSize]sync.Pool

	mu   sync.Mutex
	lent loans
}

// loans are slabs by the address of their first record.
type loans map[*kgo.Record]*slab

// GetRecords implements [kgo.PoolRecords].
func (p *slabPool) GetRecords(n int) []kgo.Record {
	if n == 0 {
		return nil
	}
	class, capacity := sizeClass(n)
	s, ok := p.bySize[class].Get().(*slab)
	if !ok {
		s = &slab{make([]kgo.Record, capacity), &p.bySize[class]}
	}
	s.records = s.records[:n]

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lent == nil {
		p.lent = loans{}
	}
	p.lent[&s.records[0]] = s
	return s.records
}

// PutRecords implements [kgo.PoolRecords]. The client calls it only for a batch of
// which it kept nothing.
func (*slabPool) PutRecords([]kgo.Record) {}

// collect returns the loans since the last call, and forgets them.
func (p *slabPool) collect() loans {
	p.mu.Lock()
	defer p.mu.Unlock()
	lent := p.lent
	p.lent = nil
	return lent
}

// under lists the slabs that the records of one partition's fetch lie in.
func (l loans) under(records []*kgo.Record) []*slab {
	var slabs []*slab
	for i := 0; i < len(records); {
		if s := l[records[i]]; s != nil {
			slabs = append(slabs, s)
			i += len(s.records)
		} else {
			i++
		}
	}
	return slabs
}

// sizeClass rounds n up to one of four steps between powers of two.
func sizeClass(n int) (class, capacity int) {
	shift := max(bits.Len(uint(n-1))-3, 0)
	step := (n - 1) >> shift
	return 4*shift + step, (step + 1) << shift
}
