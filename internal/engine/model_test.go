package engine

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/hearken-go/hearken/driver"
)

// check runs a property from a fixed seed, unless -rapid.seed gives another.
func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// logOffsets draws the offsets of a log, with gaps.
func logOffsets(t *rapid.T) []int64 {
	var offsets []int64
	next := rapid.Int64Range(0, 1000).Draw(t, "start")
	for _, gap := range rapid.SliceOfN(rapid.Int64Range(0, 2), 1, 40).Draw(t, "gaps") {
		offsets, next = append(offsets, next+gap), next+gap+1
	}
	return offsets
}

func claimsDone(p driver.Progress, offset int64) bool {
	pending := slices.ContainsFunc(p.Pending, func(r driver.Pending) bool { return r.Offset == offset })
	return offset < p.Horizon && !pending
}

func checkShape(t *rapid.T, p driver.Progress) {
	if len(p.Pending) == 0 {
		if p.Horizon != p.Offset {
			t.Fatalf("nothing is pending, but the horizon is past the offset: %+v", p)
		}
		return
	}
	rising := slices.IsSortedFunc(p.Pending, func(a, b driver.Pending) int { return int(a.Offset - b.Offset) })
	if !rising || p.Pending[0].Offset != p.Offset || p.Pending[len(p.Pending)-1].Offset >= p.Horizon {
		t.Fatalf("malformed progress: %+v", p)
	}
}

// Records finish in any order, across any number of owners. The window must claim
// exactly those that are done, and hand on every count of attempts (I1, I2).
func TestWindowClaimsExactlyWhatIsDone(t *testing.T) {
	check(t, func(t *rapid.T) {
		offsets := logOffsets(t)
		end := offsets[len(offsets)-1] + 1
		done, attempts := map[int64]bool{}, map[int64]int{}
		var w window
		var open []*item
		unread := offsets
		progress := func() driver.Progress { return w.progress(append(slices.Clone(unread), end)[0], nil) }
		pick := func(t *rapid.T) int {
			if len(open) == 0 {
				t.Skip("nothing is open")
			}
			return rapid.IntRange(0, len(open)-1).Draw(t, "item")
		}

		t.Repeat(map[string]func(*rapid.T){
			"open": func(t *rapid.T) {
				if len(unread) == 0 {
					t.Skip("all is read")
				}
				it := &item{offset: unread[0]}
				unread = unread[1:]
				var wasDone bool
				it.attempts, wasDone = w.recall(it.offset)
				if wasDone != done[it.offset] || !wasDone && it.attempts != attempts[it.offset] {
					t.Fatalf("offset %d is recalled as done=%v after %d attempts", it.offset, wasDone, it.attempts)
				}
				if !wasDone {
					w.add(it)
					open = append(open, it)
				}
			},
			"fail": func(t *rapid.T) {
				it := open[pick(t)]
				it.attempts++
				attempts[it.offset]++
			},
			"settle": func(t *rapid.T) {
				i := pick(t)
				w.remove(open[i])
				done[open[i].offset] = true
				open = slices.Delete(open, i, i+1)
			},
			"restart": func(*rapid.T) {
				stored := progress()
				first, _ := slices.BinarySearch(offsets, stored.Offset)
				w, open, unread = window{inherited: stored}, nil, offsets[first:]
			},
			"": func(t *rapid.T) {
				p := progress()
				checkShape(t, p)
				for _, offset := range offsets {
					if claimsDone(p, offset) != done[offset] {
						t.Fatalf("offset %d is done=%v, but the progress is %+v", offset, done[offset], p)
					}
				}
			},
		})
	})
}

// In a partition that is one lane, records succeed past one whose dead letter is
// unconfirmed. What is claimed must still be a prefix, and the longest one (I1).
func TestWindowOfOneLaneClaimsAPrefix(t *testing.T) {
	check(t, func(t *rapid.T) {
		offsets := logOffsets(t)
		var w window
		for i, offset := range offsets {
			if rapid.Bool().Draw(t, "streamed") {
				w.streamed = true
			} else {
				w.add(&item{offset: offset, attempts: rapid.IntRange(0, 2).Draw(t, "attempts")})
			}
			for w.first != nil && rapid.Bool().Draw(t, "settle") {
				w.remove(w.first)
			}

			p := w.progress(offset+1, nil)
			checkShape(t, p)
			for _, earlier := range offsets[:i+1] {
				if want := w.first == nil || earlier < w.first.offset; claimsDone(p, earlier) != want {
					t.Fatalf("offset %d should be done=%v, but the progress is %+v", earlier, want, p)
				}
			}
		}
	})
}

// Each key's items run one at a time and settle in order, every key with work can be
// claimed, and nothing is kept of a key with no work.
func TestLanesKeepEachKeyInOrder(t *testing.T) {
	check(t, func(t *rapid.T) {
		s := newLanes(&spares[lane]{})
		toRun, toSettle := map[laneKey][]*item{}, map[laneKey][]*item{}
		var held []*lane
		var writing []*item
		isHeld := func(key laneKey) bool { return slices.ContainsFunc(held, func(l *lane) bool { return l.key == key }) }
		settle := func(t *rapid.T, l *lane) {
			for it := l.settle(); it != nil; it = l.settle() {
				if it != toSettle[l.key][0] || !it.finished || it.unconfirmed > 0 {
					t.Fatalf("key %d settled an item out of turn", l.key)
				}
				toSettle[l.key] = toSettle[l.key][1:]
			}
		}

		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				key, it := keyLane(rapid.Uint64Range(0, 4).Draw(t, "key")), &item{}
				s.push(key, it)
				toRun[key], toSettle[key] = append(toRun[key], it), append(toSettle[key], it)
			},
			"claim": func(t *rapid.T) {
				l := s.claim()
				if l == nil {
					t.Skip("no lane is ready")
				}
				if isHeld(l.key) || l.cursor != toRun[l.key][0] {
					t.Fatalf("key %d was claimed twice, or out of order", l.key)
				}
				held = append(held, l)
			},
			"return": func(t *rapid.T) {
				if len(held) == 0 {
					t.Skip("no lane is held")
				}
				i := rapid.IntRange(0, len(held)-1).Draw(t, "lane")
				l := held[i]
				held = slices.Delete(held, i, i+1)
				if it := l.cursor; rapid.Bool().Draw(t, "finished") {
					if it.finished = true; rapid.Bool().Draw(t, "writes") {
						it.unconfirmed, writing = 1, append(writing, it)
					}
					if l.pass() != it || l.pass() != nil {
						t.Fatal("the cursor did not pass exactly the finished item")
					}
					toRun[l.key] = toRun[l.key][1:]
				}
				settle(t, l)
				s.release(l)
			},
			"confirm": func(t *rapid.T) {
				if len(writing) == 0 {
					t.Skip("nothing is being written")
				}
				i := rapid.IntRange(0, len(writing)-1).Draw(t, "write")
				it := writing[i]
				writing = slices.Delete(writing, i, i+1)
				it.unconfirmed = 0
				settle(t, it.lane)
				s.retire(it.lane)
			},
			"": func(t *rapid.T) {
				ready, live := 0, 0
				for key, items := range toSettle {
					if len(toRun[key]) > 0 && !isHeld(key) {
						ready++
					}
					if len(items) > 0 {
						live++
						if items[0].finished && items[0].unconfirmed == 0 {
							t.Fatalf("key %d keeps an item that could settle", key)
						}
					}
				}
				if s.ready.len() != ready || len(s.byKey) != live {
					t.Fatalf("%d lanes are ready of %d, want %d of %d", s.ready.len(), len(s.byKey), ready, live)
				}
			},
		})
	})
}
