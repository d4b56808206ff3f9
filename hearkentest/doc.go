// Package hearkentest runs a program's real listeners against an in-memory
// broker, so that its tests need no Kafka.
//
//	func TestBilling(t *testing.T) {
//		synctest.Test(t, func(t *testing.T) {
//			run := new(hearkentest.Broker).Start(t, billing)
//			got := run.Deliver(hearkentest.JSON("orders", "c-1", order))
//			if got[0].Outcome != hearken.Succeeded {
//				t.Errorf("the order failed: %v", got[0].Errs)
//			}
//		})
//	}
//
// Inside [testing/synctest] back-offs and time-outs take no real time. Outside it
// all works the same on the real clock, for handlers that use a network.
package hearkentest
