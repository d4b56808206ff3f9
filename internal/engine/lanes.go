package engine

import "time"

// A lane is a queue of items that must stay in order: those of a partition, of a
// key, or one record alone.
//
//	head → finished, writes submitted → cursor → to run → tail
type lane struct {
	key                laneKey
	home               *slot
	head, cursor, tail *item
	length             int

	held   bool // by a job, a back-off or a commit: nothing else may run it
	queued bool

	heldBackIn int // the last round in which one of its items could not join the transaction

	job   *job          // the holder, if that is a job
	wait  time.Duration // asked for by the call that is ending
	alarm *alarm        // ends its back-off
}

// A laneKey identifies a lane within its partition. Two keys with one hash share a
// lane, which costs concurrency and never order.
type laneKey uint64

const wholePartition laneKey = 0

func keyLane(hash uint64) laneKey     { return laneKey(hash<<2 | 2) }
func recordLane(offset int64) laneKey { return laneKey(offset)<<1 | 1 }

// lanes schedules one partition. A lane exists only while it has items or is
// held, and is ready when it has an item to run and is not held.
type lanes struct {
	byKey map[laneKey]*lane
	ready deque[*lane]
	spare *spares[lane]
}

func newLanes(spare *spares[lane]) lanes {
	return lanes{byKey: map[laneKey]*lane{}, spare: spare}
}

func (s *lanes) lane(key laneKey) *lane {
	l := s.byKey[key]
	if l == nil {
		l = s.spare.get()
		l.key = key
		s.byKey[key] = l
	}
	return l
}

// push appends an item to its lane. If that makes the lane ready, it goes to the
// front of the queue.
func (s *lanes) push(key laneKey, it *item) {
	l := s.lane(key)
	it.lane = l
	if l.head == nil {
		l.head = it
	} else {
		l.tail.nextInLane = it
	}
	l.tail = it
	l.length++
	if l.cursor == nil {
		l.cursor = it
	}
	if !l.held && !l.queued {
		l.queued = true
		s.ready.pushFront(l)
	}
}

// claim holds and returns the next ready lane, or nil.
func (s *lanes) claim() *lane {
	if s.ready.len() == 0 {
		return nil
	}
	l := s.ready.popFront()
	l.queued, l.held = false, true
	return l
}

// idle reports whether the key has nothing running, waiting or ready.
func (s *lanes) idle(key laneKey) bool {
	l := s.byKey[key]
	return l == nil || !l.held && !l.queued
}

// release ends a hold. The lane must not be used afterwards.
func (s *lanes) release(l *lane) {
	l.held, l.job, l.wait, l.alarm = false, nil, 0, nil
	if l.cursor != nil {
		l.queued = true
		s.ready.pushBack(l)
	}
	s.retire(l)
}

// retire forgets a lane that is empty and not held.
func (s *lanes) retire(l *lane) {
	if l.head == nil && !l.held {
		delete(s.byKey, l.key)
		s.spare.put(l)
	}
}

// pass moves the cursor over a finished item, and returns it or nil.
func (l *lane) pass() *item {
	it := l.cursor
	if it == nil || !it.finished {
		return nil
	}
	l.cursor, it.passed = it.nextInLane, true
	return it
}

// settle removes the first item if nothing of it is outstanding, and returns it or nil.
func (l *lane) settle() *item {
	it := l.head
	if it == l.cursor || !it.finished || it.unconfirmed > 0 {
		return nil
	}
	l.head = it.nextInLane
	l.length--
	if l.head == nil {
		l.tail = nil
	}
	return it
}

// clear drops every item, and every lane but those that keep returns true for.
func (s *lanes) clear(keep func(*lane) bool) {
	s.ready = deque[*lane]{}
	kept := map[laneKey]*lane{}
	for key, l := range s.byKey {
		if keep(l) {
			l.head, l.cursor, l.tail, l.length = nil, nil, nil, 0
			kept[key] = l
		}
	}
	s.byKey = kept
}
