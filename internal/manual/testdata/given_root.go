// What the fragments outside Pulsar's pages also take for granted. They may use every import.
package snippet

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"log"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkenotel"
	"github.com/hearken-go/hearken/hearkentest"
	"github.com/hearken-go/hearken/kafka"
	"github.com/hearken-go/hearken/rabbitmq"
)

// The reader's own program.
type (
	Order     struct{ Card string }
	Question  struct{}
	Placed    struct{}
	Cancelled struct{}
)

var (
	ErrDuplicate, ErrBadCredentials, ErrLocked error

	charge      func(context.Context, Order) error
	insertAll   func(context.Context, []hearken.Message[Order]) error
	saveFailure func(context.Context, hearken.Failure) error
	alert       func(ctx context.Context, group, topic string, offset int64, message string) error
	invoice     func(Order) []byte
	answer      func(Question) []byte
	onPlaced    func(context.Context, hearken.Message[Placed]) error
	onCancelled func(context.Context, hearken.Message[Cancelled]) error
	onOther     func(context.Context, hearken.Message[[]byte]) error

	client interface {
		Submit(ctx context.Context, order Order, done func(error))
	}
	store interface {
		InvoiceOnce(context.Context, Order) ([]byte, error)
	}

	key, body, from, to, amount, question []byte
	version, user, password               string
	seeds                                 []string
	roots                                 *x509.CertPool
	mux                                   *http.ServeMux
	meterProvider                         *metric.MeterProvider
	tracerProvider                        trace.TracerProvider
)

// What it has made with Hearken.
var (
	billing, shipping *hearken.Listener
	broker            *kafka.Broker
	publisher         *hearken.Publisher
	m                 hearken.Message[Order]
)

// Its tests.
var (
	t           *testing.T
	b           *hearkentest.Broker
	run         *hearkentest.Run
	order, next hearken.Outgoing
)
