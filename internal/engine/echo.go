package engine

import "time"

// An echo stores a quiet partition's progress once more. Nothing fences a plain commit, so one
// whose connection broke may land after a later one, and its older offset would stay (I2).

// echoAfter outlasts a request that is still on its way.
const echoAfter = brokerTimeout

// planEcho is called when a commit has moved the partition's stored offset.
func (e *Engine) planEcho(p *partition) {
	if e.ExactlyOnce || e.traits.NoMarker {
		return // transactions are fenced, and acks do not replace one another
	}
	p.echoDue = time.Now().Add(echoAfter)
	e.awaitEchoes()
}

func (e *Engine) awaitEchoes() {
	if e.echoAlarm != nil {
		return
	}
	e.echoAlarm = e.after(echoAfter, func() {
		e.echoAlarm = nil
		for _, p := range e.parts {
			switch {
			case p.echoDue.IsZero():
			case time.Now().Before(p.echoDue):
				e.awaitEchoes()
			default:
				p.echoDue = time.Time{}
				e.touch(p)
			}
		}
	})
}
