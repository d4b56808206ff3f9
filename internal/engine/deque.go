package engine

// A deque is a ring buffer that grows. The zero value is empty.
type deque[T any] struct {
	ring  []T // its length is a power of two
	first int
	n     int
}

func (d *deque[T]) len() int { return d.n }

func (d *deque[T]) at(i int) *T { return &d.ring[(d.first+i)&(len(d.ring)-1)] }

func (d *deque[T]) pushBack(v T) {
	d.makeRoom()
	*d.at(d.n) = v
	d.n++
}

func (d *deque[T]) pushFront(v T) {
	d.makeRoom()
	d.first = (d.first - 1) & (len(d.ring) - 1)
	*d.at(0) = v
	d.n++
}

func (d *deque[T]) popFront() T {
	v := d.take(0)
	d.first = (d.first + 1) & (len(d.ring) - 1)
	return v
}

func (d *deque[T]) popBack() T { return d.take(d.n - 1) }

func (d *deque[T]) take(i int) T {
	var zero T
	v := *d.at(i)
	*d.at(i) = zero
	d.n--
	return v
}

func (d *deque[T]) makeRoom() {
	if d.n < len(d.ring) {
		return
	}
	ring := make([]T, max(2*d.n, 4))
	for i := range d.n {
		ring[i] = *d.at(i)
	}
	d.ring, d.first = ring, 0
}

// A spares keeps a bounded number of zeroed values for reuse.
type spares[T any] struct{ free []*T }

const maxSpares = 4096

func (s *spares[T]) get() *T {
	if len(s.free) == 0 {
		return new(T)
	}
	v := s.free[len(s.free)-1]
	s.free = s.free[:len(s.free)-1]
	return v
}

func (s *spares[T]) put(v *T) {
	var zero T
	*v = zero
	if len(s.free) < maxSpares {
		s.free = append(s.free, v)
	}
}
