//go:build brokers

package console

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

func TestBrowserRedrivesOneCause(t *testing.T) {
	kafkatest.OnReal(t, func(t *testing.T, cluster *kafkatest.Cluster) {
		topic, group := cluster.Topic(t, 1), kafkatest.Name("billing")
		broker := &kafka.Broker{Seeds: cluster.Seeds}
		var fixed atomic.Bool
		inBackground(t, func(ctx context.Context) error { return billing(group, topic, &fixed).Run(ctx, broker) })
		for i := range 12 {
			cluster.Produce(t, &kgo.Record{Topic: topic, Value: fmt.Appendf(nil, "order %d not found", i)})
		}
		cluster.Produce(t, &kgo.Record{Topic: topic, Value: []byte("<img src=x> declined")})
		cluster.AwaitCommitted(t, group, topic, 0, 13)
		fixed.Store(true)

		tab := newTab(t)
		tab.do(chromedp.Navigate(serve(t, broker, Options{Token: "sesame"})), chromedp.SendKeys(chromedp.CSS("[name=token]"), "sesame"))
		tab.follow(".primary")
		tab.follow(chromedp.CSS(`a[href$="` + topic + `-dlt"]`))
		tab.shows(".causes", "order <n> not found", "12 open", "<img src=x> declined")

		tab.follow(`.causes li:first-child a[href^="/redrive"]`)
		tab.shows(".routes", "12 letters", group)
		tab.do(chromedp.SendKeys(chromedp.CSS("[name=rate]"), "8"), chromedp.WaitReady(chromedp.CSS("#start:disabled")))
		tab.follow("#options button")
		tab.follow("#start")
		tab.shows("#finished ~ #progress #succeeded", "12") // with no reload

		tab.follow("#letters")
		tab.follow(".letters a")
		tab.shows(".story", "Died", "Redriven", "Succeeded")
		tab.follow(".crumb")
		tab.shows(".causes", "12 succeeded", "1 open")
	})
}

// inBackground runs a service until the test ends.
func inBackground(t *testing.T, run func(context.Context) error) {
	var service sync.WaitGroup
	service.Go(func() {
		if err := run(t.Context()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(service.Wait)
}

// serve returns the URL of a new console.
func serve(t *testing.T, broker hearken.Broker, opts Options) string {
	client, urls := openClient(t, broker), make(chan string, 1)
	opts.Listen = "127.0.0.1:0"
	inBackground(t, func(ctx context.Context) error {
		defer close(urls)
		return Serve(ctx, client, opts, func(url string) { urls <- url })
	})
	return <-urls
}

type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T) tab {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("%v: scripts/need-tools installs it", err)
	}
	opts := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	for _, name := range []string{"quic", "background-networking", "component-update", "sync"} {
		opts = append(opts, chromedp.Flag("disable-"+name, true))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, opts...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return tab{t, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// follow clicks something that leads to another page, and waits for that page.
func (b tab) follow(selector chromedp.CSS) {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.ctx, chromedp.Click(selector)); err != nil {
		b.t.Fatalf("following %s: %v", selector, err)
	}
}

// shows waits for the element, and checks its text.
func (b tab) shows(selector chromedp.CSS, texts ...string) {
	b.t.Helper()
	got, err := chromedp.Run(b.ctx, chromedp.Text(selector))
	if err != nil {
		b.t.Fatalf("waiting for %s: %v", selector, err)
	}
	for _, text := range texts {
		if !strings.Contains(got, text) {
			b.t.Errorf("%s lacks %q:\n%s", selector, text, got)
		}
	}
}
