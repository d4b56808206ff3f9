//go:build brokers

package pulsar_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	native "github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/hearken-go/hearken"
)

const (
	clusterTimeout = time.Minute

	// idleSubscription acknowledges nothing, so its topic keeps every message.
	idleSubscription = "idle"
)

// A cluster is a running Pulsar, seen from outside the driver. Its methods fail the test on an error.
type cluster struct {
	t             *testing.T
	url, adminURL string
	client        native.Client
	admin         *http.Client
}

// sharedCluster returns the Pulsar that the environment names.
func sharedCluster(t *testing.T) *cluster {
	t.Helper()
	url, adminURL := os.Getenv("PULSAR_URL"), os.Getenv("PULSAR_ADMIN_URL")
	if url == "" || adminURL == "" {
		t.Fatal("set PULSAR_URL and PULSAR_ADMIN_URL, or run the tests under scripts/with-brokers pulsar")
	}
	return dialCluster(t, url, adminURL)
}

func dialCluster(t *testing.T, url, adminURL string) *cluster {
	t.Helper()
	client, err := native.NewClient(native.ClientOptions{URL: url, Logger: log.DefaultNopLogger()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	admin := &http.Client{Transport: &http.Transport{}, Timeout: clusterTimeout}
	t.Cleanup(admin.CloseIdleConnections)
	return &cluster{t: t, url: url, adminURL: adminURL, client: client, admin: admin}
}

// request calls the admin API about a topic of the default namespace, decodes any
// answer into result, and reports whether the topic was found.
func (c *cluster) request(method, path, body string, result any) (found bool) {
	c.t.Helper()
	request, err := http.NewRequest(method, c.adminURL+"/admin/v2/persistent/public/default/"+path, strings.NewReader(body))
	if err != nil {
		c.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.admin.Do(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode == http.StatusNotFound:
		return false
	case response.StatusCode >= http.StatusMultipleChoices:
		err = fmt.Errorf("%s: %s", response.Status, answer)
	case err == nil && result != nil:
		err = json.Unmarshal(answer, result)
	}
	if err != nil {
		c.t.Fatalf("%s %s: %v", method, path, err)
	}
	return true
}

// partition creates a topic with several partitions. It leaves one with a single partition
// for Pulsar to create on first use.
func (c *cluster) partition(topic string, partitions int) {
	c.t.Helper()
	if partitions > 1 {
		c.request(http.MethodPut, topic+"/partitions", strconv.Itoa(partitions), nil)
	}
}

// newTopic creates a topic with a unique name.
func (c *cluster) newTopic(partitions int) string {
	c.t.Helper()
	topic := "test-" + strings.ToLower(rand.Text()[:12])
	c.partition(topic, partitions)
	if !c.request(http.MethodPut, topic+"/subscription/"+idleSubscription, "", nil) {
		c.t.Fatalf("%s was not created", topic)
	}
	return topic
}

// partitionsOf names the topics that hold a topic's messages.
func (c *cluster) partitionsOf(topic string) []string {
	c.t.Helper()
	var metadata struct{ Partitions int }
	if !c.request(http.MethodGet, topic+"/partitions", "", &metadata) {
		return nil
	}
	if metadata.Partitions == 0 {
		return []string{topic}
	}
	names := make([]string, metadata.Partitions)
	for i := range names {
		names[i] = fmt.Sprint(topic, "-partition-", i)
	}
	return names
}

// backlog counts the entries that a subscription has not acknowledged. A producer's batch is one entry.
func (c *cluster) backlog(subscription, topic string) (entries int) {
	c.t.Helper()
	for _, partition := range c.partitionsOf(topic) {
		var stats struct {
			Subscriptions map[string]struct{ MsgBacklog int }
		}
		c.request(http.MethodGet, partition+"/stats?getPreciseBacklog=true", "", &stats)
		cursor, subscribed := stats.Subscriptions[subscription]
		if !subscribed {
			cursor = stats.Subscriptions[idleSubscription]
		}
		entries += cursor.MsgBacklog
	}
	return entries
}

// readAll returns what a topic holds, each partition's in order.
func (c *cluster) readAll(topic string) (records []hearken.Record) {
	c.t.Helper()
	for i, partition := range c.partitionsOf(topic) {
		for _, message := range c.readPartition(partition) {
			record := hearken.Record{Topic: topic, Partition: int32(i), Body: message.Payload(), Time: message.PublishTime()}
			if key := message.Key(); key != "" {
				record.Key = []byte(key)
			}
			for key, value := range message.Properties() {
				record.Headers = append(record.Headers, hearken.Header{Key: key, Value: []byte(value)})
			}
			records = append(records, record)
		}
	}
	return records
}

func (c *cluster) readPartition(partition string) (messages []native.Message) {
	c.t.Helper()
	reader, err := c.client.CreateReader(native.ReaderOptions{Topic: partition, StartMessageID: native.EarliestMessageID()})
	if err != nil {
		c.t.Fatalf("read %s: %v", partition, err)
	}
	defer reader.Close()
	ctx, cancel := context.WithTimeout(c.t.Context(), clusterTimeout)
	defer cancel()
	for reader.HasNext() {
		message, err := reader.Next(ctx)
		if err != nil {
			c.t.Fatalf("read %s: %v", partition, err)
		}
		messages = append(messages, message)
	}
	return messages
}

// A privateCluster belongs to one test, which may therefore kill it.
type privateCluster struct {
	*cluster
	dir string
}

func startPrivateCluster(t *testing.T) *privateCluster {
	t.Helper()
	dir := t.TempDir()
	t.Cleanup(func() { runBrokerScript(t, "stop", dir) })
	url, adminURL, _ := strings.Cut(runBrokerScript(t, "start", dir), " ")
	return &privateCluster{dialCluster(t, url, adminURL), dir}
}

// crash ends the broker with SIGKILL, and starts it again with its data and ports.
func (c *privateCluster) crash() {
	c.t.Helper()
	runBrokerScript(c.t, "kill", c.dir)
	runBrokerScript(c.t, "start", c.dir)
}

func runBrokerScript(t *testing.T, verb, dir string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.Command("../scripts/brokers/pulsar.sh", verb, dir)
	cmd.Stderr = &complaints
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &complaints)
	}
	return strings.TrimSpace(string(printed))
}
