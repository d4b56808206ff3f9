package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// A pulsarTopic is the fixture of workloads that consume a partitioned topic of
// orders. It is filled once, and each run has a new subscription.
type pulsarTopic struct {
	url, adminURL string
	name          string
	orders        sequence
}

func consumePulsar(ctx context.Context, b *bench, w workload) (_ fixture, err error) {
	t := &pulsarTopic{url: b.address(), adminURL: os.Getenv("PULSAR_ADMIN_URL"), name: uniqueName()}
	if t.adminURL == "" {
		return nil, errors.New("no admin address: use make bench or PULSAR_ADMIN_URL")
	}
	if t.orders, err = b.sequence(w.data); err != nil {
		return nil, err
	}
	if _, err := t.admin(ctx, http.MethodPut, "partitions", strconv.Itoa(partitions)); err != nil {
		return nil, err
	}
	b.cleanUps = append(b.cleanUps, t.delete)
	// Pulsar keeps only what a subscription has yet to acknowledge.
	if _, err := t.admin(ctx, http.MethodPut, "subscription/keep", ""); err != nil {
		return nil, err
	}
	fmt.Fprintf(b.progress, "filling %s with %d orders\n", t.name, len(t.orders))
	if err := t.fill(ctx); err != nil {
		return nil, fmt.Errorf("fill topic %s: %w", t.name, err)
	}
	return t, nil
}

func (t *pulsarTopic) fill(ctx context.Context) error {
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: t.url, Logger: log.DefaultNopLogger()})
	if err != nil {
		return err
	}
	defer client.Close()
	producer, err := client.CreateProducer(pulsar.ProducerOptions{
		Topic:                   t.name,
		BatchingMaxSize:         batchBytes,
		BatchingMaxPublishDelay: time.Second, // so that batches are full
	})
	if err != nil {
		return err
	}
	defer producer.Close()

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for _, body := range t.orders {
		message := &pulsar.ProducerMessage{Key: string(trial.KeyOf(body)), Payload: body}
		producer.SendAsync(ctx, message, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			if err != nil {
				fail(err)
			}
		})
	}
	return errors.Join(producer.FlushWithCtx(ctx), context.Cause(ctx))
}

func (t *pulsarTopic) stage(context.Context) (trial.Job, error) {
	debug.FreeOSMemory() // now, so that our collector does not compete with the contender
	return t.orders.job(t.url, t.name, uniqueName()), nil
}

func (t *pulsarTopic) verify(ctx context.Context, job trial.Job, r trial.Report) error {
	answer, err := t.admin(ctx, http.MethodGet, "partitioned-stats?getPreciseBacklog=true", "")
	if err != nil {
		return err
	}
	var stats struct {
		Subscriptions map[string]struct{ MsgBacklog int }
	}
	if err := json.Unmarshal(answer, &stats); err != nil {
		return fmt.Errorf("read the statistics of %s: %w", t.name, err)
	}
	switch subscription, ok := stats.Subscriptions[job.Group]; {
	case !ok:
		return fmt.Errorf("the broker has no subscription %s", job.Group)
	case subscription.MsgBacklog > 0:
		return fmt.Errorf("left %d batches unacknowledged", subscription.MsgBacklog)
	}
	return t.orders.audit(job, r, 0)
}

// delete works after an interrupt too.
func (t *pulsarTopic) delete(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	_, err := t.admin(ctx, http.MethodDelete, "partitions?force=true", "")
	return err
}

// admin calls the admin API about the topic.
func (t *pulsarTopic) admin(ctx context.Context, method, path, body string) ([]byte, error) {
	url := t.adminURL + "/admin/v2/persistent/public/default/" + t.name + "/" + path
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s %s of %s: %s: %s", method, path, t.name, response.Status, answer)
	}
	return answer, err
}
