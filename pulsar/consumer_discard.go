package pulsar

import (
	"fmt"

	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/hearken-go/hearken/driver"
)

// A discardLog reports the messages that the client acknowledges unseen, as corrupt or
// incomplete (I13). It tells nobody but its logger.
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
		l.lost(fmt.Sprintf("the client dropped message %v as corrupt (%v)", fields["msgID"], reason))
	}
	return l.Logger.WithFields(fields)
}

func (l discardLog) Info(args ...any) {
	if len(args) == 2 && args[0] == "Removing chunk message-id" {
		l.lost(fmt.Sprintf("the client dropped chunk %v, since its message was sent again or was not whole within ExpireTimeOfIncompleteChunk", args[1]))
	}
	l.Logger.Info(args...)
}

func (l discardLog) lost(message string) {
	l.report(driver.NewEvent(driver.RecordsLost, message, nil).At(l.topic, -1, -1))
}
