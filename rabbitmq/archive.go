package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hearken-go/hearken/driver"
)

var _ driver.Archivist = (*Broker)(nil)

var errArchiveClosed = errors.New("the archive is closed")

// An archive reads dead-letter queues and keeps their ledgers. Each call has a connection to
// itself, since closing one is the only way to give up on the broker.
type archive struct {
	settings *settings
	qpid     bool
	shelf    atomic.Pointer[shelf] // of the latest look

	life context.Context // ends at Close
	end  context.CancelFunc
	busy sync.WaitGroup

	mu   sync.Mutex
	idle []*connection
}

// OpenArchive implements [driver.Archivist]. Programs call deadletter.Open instead.
func (b *Broker) OpenArchive(ctx context.Context) (driver.Archive, error) {
	set, err := b.settings()
	if err != nil {
		return nil, fmt.Errorf("rabbitmq: %w", err)
	}
	conn, err := set.dial(ctx, "archive")
	if err != nil {
		return nil, fmt.Errorf("rabbitmq: %w", err)
	}
	a := &archive{settings: set, qpid: conn.qpid, idle: []*connection{conn}}
	a.life, a.end = context.WithCancel(context.WithoutCancel(ctx))
	return a, nil
}

// Topics implements [driver.Archive].
func (*archive) Topics(context.Context) ([]driver.ArchiveTopic, error) {
	return nil, fmt.Errorf("rabbitmq: AMQP cannot list queues, so name the dead-letter queue: %w", errors.ErrUnsupported)
}

// Close implements [driver.Archive].
func (a *archive) Close() error {
	a.mu.Lock()
	a.end()
	a.mu.Unlock()
	a.busy.Wait()
	for conn := a.takeIdle(); conn != nil; conn = a.takeIdle() {
		conn.shut(context.Background())
	}
	return nil
}

// A visit is one call's use of a connection.
type visit struct {
	scratchChannel
	settings *settings
}

// grace lets a cancelled call give letters back in order, or learn the result of a commit.
const grace = 3 * time.Second

// visit lends do a connection, and a context that also ends at Close.
func (a *archive) visit(ctx context.Context, queue string, do func(context.Context, *visit) error) error {
	if err := errors.Join(ctx.Err(), checkName(queue)); err != nil {
		return fmt.Errorf("rabbitmq: %w", err)
	}
	if !a.enter() {
		return fmt.Errorf("rabbitmq: %w", errArchiveClosed)
	}
	defer a.busy.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(a.life, cancel)()

	conn, err := a.borrow(ctx)
	if err != nil {
		return fmt.Errorf("rabbitmq: %w", err)
	}
	spare := context.AfterFunc(ctx, func() { time.AfterFunc(grace, conn.sever) })
	v := &visit{scratchChannel: scratchChannel{conn: conn}, settings: a.settings}
	err = do(ctx, v)
	v.close()
	if spare() && err == nil {
		a.putIdle(conn)
		return nil
	}
	conn.shut(context.WithoutCancel(ctx)) // and with it whatever the call still holds
	if err == nil {
		return nil
	}
	if ctx.Err() != nil && !errors.Is(err, ctx.Err()) {
		err = fmt.Errorf("%w: %w", ctx.Err(), err)
	}
	return fmt.Errorf("rabbitmq: queue %q: %w", queue, err)
}

func (a *archive) enter() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.life.Err() != nil {
		return false
	}
	a.busy.Add(1)
	return true
}

func (a *archive) borrow(ctx context.Context) (*connection, error) {
	for conn := a.takeIdle(); conn != nil; conn = a.takeIdle() {
		if !conn.IsClosed() {
			return conn, nil
		}
	}
	return a.settings.dial(ctx, "archive")
}

func (a *archive) takeIdle() (conn *connection) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.idle) > 0 {
		conn, a.idle = a.idle[0], a.idle[1:]
	}
	return conn
}

func (a *archive) putIdle(conn *connection) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.idle = append(a.idle, conn)
}
