package pulsar

import (
	"fmt"

	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/hearken-go/hearken/driver"
)

// A discardLog reports the messages that the client acknowledges unseen, as corrupt (I13).
// It tells nobody but its logger.
type discardLog struct {
	log.Logger
	topic  string
	report func(driver.Event)
}

func (l discardLog) SubLogger(fields log.Fields) log.Logger {
	if topic, ok := fields["topic"].(string); ok {
		l.topic = topic
	}
	l.Logger = l.Logger.SubLogger(fields)
	return l
}

func (l discardLog) WithFields(fields log.Fields) log.Entry {
	if reason, ok := fields["validationError"]; ok {
		message := fmt.Sprintf("the client dropped message %v as corrupt (%v); it does so too with an unbatched one that has neither payload nor properties", fields["msgID"], reason)
		l.report(driver.NewEvent(driver.RecordsLost, message, nil).At(l.topic, -1, -1))
	}
	return l.Logger.WithFields(fields)
}
