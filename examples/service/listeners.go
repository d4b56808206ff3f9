package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/hearken-go/hearken"
)

const (
	ordersTopic     = "service-orders"
	shipmentsTopic  = "service-shipments"
	heartbeatsTopic = "service-heartbeats"
)

type order struct {
	ID      string `json:"id"`
	Address string `json:"address"`
}

// shipping turns each order into a shipment, with each customer's in order.
func shipping() *hearken.Listener {
	return &hearken.Listener{
		Name:    "service-shipping",
		Topics:  []string{ordersTopic},
		Order:   hearken.ByKey,
		Timeout: 10 * time.Second,
		Handler: hearken.Each(hearken.JSON, func(_ context.Context, m hearken.Message[order]) error {
			if m.Value.Address == "" {
				return hearken.Permanent(errors.New("the order has no address"))
			}
			m.Send(hearken.Outgoing{Topic: shipmentsTopic, Key: m.Key, Body: []byte(m.Value.ID)})
			return nil
		}),
	}
}

// audit logs shipments in batches.
func audit() *hearken.Listener {
	limits := hearken.BatchLimits{Size: 100, Wait: 200 * time.Millisecond}
	return &hearken.Listener{
		Name:    "service-audit",
		Topics:  []string{shipmentsTopic},
		Timeout: 10 * time.Second,
		Handler: hearken.Batch(hearken.String, limits, func(ctx context.Context, batch []hearken.Message[string]) error {
			slog.InfoContext(ctx, "shipped", "orders", len(batch), "last", batch[len(batch)-1].Value)
			return nil
		}),
	}
}

// heartbeats reads Protobuf timestamps, and logs how late each one is.
func heartbeats() *hearken.Listener {
	return &hearken.Listener{
		Name:    "service-heartbeats",
		Topics:  []string{heartbeatsTopic},
		Order:   hearken.Unordered,
		Timeout: time.Second,
		Handler: hearken.Each(protobuf, func(ctx context.Context, m hearken.Message[*timestamppb.Timestamp]) error {
			if err := m.Value.CheckValid(); err != nil { // also refuses the nil of a tombstone
				return hearken.Permanent(err)
			}
			slog.InfoContext(ctx, "heartbeat", "late", time.Since(m.Value.AsTime()).String())
			return nil
		}),
	}
}
