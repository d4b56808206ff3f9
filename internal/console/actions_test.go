package console

import (
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/hearken-go/hearken"
)

// finish starts a job and waits for its end.
func (s *site) finish(job string) response {
	s.t.Helper()
	s.post(job + "/start")
	s.server.work.tasks.Wait()
	return s.get(job).lacks("data-live")
}

func TestRedriveRunsThePlanThatWasShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{})
		s.fail(5, "order %d not found")
		s.fixed.Store(true)
		job := s.get("/redrive?topic=orders-dlt&limit=3").has("Redrive 3 letters", "<b>3</b></li>", "billing", "No other group").job()
		s.get("/causes?topic=orders-dlt").has("5 open")

		s.finish(job).has("Redrive finished", `id="succeeded">3<`)
		s.finish(job) // a form sent twice
		s.get("/causes?topic=orders-dlt").has("2 open", "3 succeeded")
		s.get("/letter?topic=orders-dlt&id=0:0").has("<b>died</b>", "<b>redriven</b>", "<b>succeeded</b>")
	})
}

func TestStalePlanSendsNothingTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{})
		s.fail(3, "order %d not found")
		s.fixed.Store(true)
		stale := s.get("/redrive?topic=orders-dlt").job()
		s.finish(s.get("/redrive?topic=orders-dlt").job())
		s.finish(stale).has("0 of 3 letters sent; 3 skipped")
	})
}

func TestRedriveThatFailsAgainStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{})
		s.fail(200, "order %d not found")
		s.finish(s.get("/redrive?topic=orders-dlt").job()).has("Redrive stopped", "failing again")
	})
}

func TestPlanToSourceNamesTheOtherGroups(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{})
		s.fail(1, "order %d not found")
		s.fixed.Store(true)
		s.broker.Start(t, billing("shipping", "orders", &s.fixed)).Deliver(hearken.Outgoing{Topic: "orders"})
		s.get("/redrive?topic=orders-dlt").lacks("shipping")
		s.get("/redrive?topic=orders-dlt&to=source").has("<b>shipping</b>", "1 letter to the source")
	})
}

func TestRunningRedriveExcludesOthersUntilCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{})
		s.fail(5, "order %d not found")
		s.fixed.Store(true)
		slow := s.get("/redrive?topic=orders-dlt&rate=0.01").job()
		s.post(slow + "/start")
		synctest.Wait()
		s.get(slow).has("Redrive running", "data-live", "1 of 5 letters sent")
		other := s.get("/dismiss?topic=orders-dlt").has("is running").job()
		s.do(request("POST", other+"/start", ""), http.StatusConflict)

		s.post(slow + "/cancel")
		synctest.Wait()
		s.get(slow).has("Redrive cancelled", "1 of 5 letters sent")
		s.finish(other).has("4 of 4 letters dismissed")
	})
}

func TestDismissalLeavesLettersThatDiedAfterItsPlan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{})
		s.fail(3, "order %d not found")
		job := s.get("/dismiss?topic=orders-dlt").has("Dismiss 3 letters").job()
		s.fail(2, "order %d not found")
		s.get("/causes?topic=orders-dlt").has("5 open")

		s.finish(job).has("Dismissal finished")
		s.get("/causes?topic=orders-dlt").has("2 open", "3 dismissed")
	})
}

func TestOldPlansAreForgotten(t *testing.T) {
	var js jobs
	oldest, next := js.propose(job{}), js.propose(job{})
	for range maxIdleJobs - 1 {
		js.propose(job{})
	}
	if _, err := js.get(oldest.ID); err == nil {
		t.Error("the oldest plan is kept")
	}
	if _, err := js.get(next.ID); err != nil {
		t.Error(err)
	}
}

func TestActionsRefuseAQueryThatWouldWidenThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, Options{})
		s.fail(1, "order %d not found")
		for _, page := range []string{"/redrive", "/dismiss"} {
			for _, query := range []string{"key=100%", "body=a;b", "reason=72a2", "key=&key=a"} {
				s.do(request("GET", page+"?topic=orders-dlt&"+query, ""), http.StatusBadRequest)
			}
		}
	})
}
