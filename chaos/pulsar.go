package main

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	native "github.com/apache/pulsar-client-go/pulsar"
	nativelog "github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/pulsar"
)

const pulsarSettings = "Pulsar: standalone; 12 partitions; the broker's keep-alive 2 s."

var pulsarScript = script{"pulsar", 1, []string{"PULSAR_EXTRA=keepAliveIntervalSeconds=2"}}

type pulsarVenue struct{ url, adminURL, topic string }

func openPulsar(address, topic string) venue {
	url, adminURL, _ := strings.Cut(address, " ")
	return pulsarVenue{url, adminURL, topic}
}

func (v pulsarVenue) sources() []string { return []string{v.topic} }

func (v pulsarVenue) broker() hearken.Broker { return &pulsar.Broker{URL: v.url} }

func (v pulsarVenue) create(ctx context.Context) error {
	url := v.adminURL + "/admin/v2/persistent/public/default/" + v.topic + "/partitions"
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, url, strings.NewReader(strconv.Itoa(partitions)))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusNoContent {
		return fmt.Errorf("creating the topic %s: %s", v.topic, response.Status)
	}
	return nil
}

func (v pulsarVenue) readBack(ctx context.Context) (w written, err error) {
	client, err := native.NewClient(native.ClientOptions{URL: v.url, Logger: nativelog.DefaultNopLogger()})
	if err != nil {
		return w, err
	}
	defer client.Close()
	reader, err := client.CreateReader(native.ReaderOptions{Topic: deadLettersOf(v.topic), StartMessageID: native.EarliestMessageID()})
	if err != nil {
		return w, err
	}
	defer reader.Close()
	for reader.HasNext() {
		letter, err := reader.Next(ctx)
		if err != nil {
			return w, err
		}
		number, err := numberOf(letter.Payload())
		if err != nil {
			return w, err
		}
		w.deadLetters = append(w.deadLetters, number)
	}
	return w, nil
}
