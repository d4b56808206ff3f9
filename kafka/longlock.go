package kafka

import "sync"

// A longLock is a mutex that may be held over I/O or a drain. Under testing/synctest, a wait
// for a sync.Mutex would stop the clock that its holder needs. The zero value is unlocked.
type longLock struct {
	made sync.Once
	held chan struct{}
}

func (l *longLock) Lock() {
	l.made.Do(func() { l.held = make(chan struct{}, 1) })
	l.held <- struct{}{}
}

func (l *longLock) Unlock() { <-l.held }
