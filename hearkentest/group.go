package hearkentest

import "slices"

// A group shares partitions among its members, as Kafka's cooperative protocol
// does: a partition moves only to even the load, and only once it is given up.
type group struct {
	members []*consumer
	claims  []*claim
	sources map[string]bool // the topics that it has ever subscribed to

	// awaited holds the records that calls of [Run.Deliver] are waiting for.
	awaited map[position]*delivery
}

// A claim says who reads a partition for a group.
type claim struct {
	log   *partitionLog
	owner *consumer // has it now
	heir  *consumer // should have it
}

func newGroup() *group { return &group{sources: map[string]bool{}, awaited: map[position]*delivery{}} }

func (b *Broker) ensureGroup(name string) *group {
	if b.groups[name] == nil {
		b.groups[name] = newGroup()
	}
	return b.groups[name]
}

func (g *group) join(member *consumer) {
	g.members = append(g.members, member)
	g.share()
}

// share gives out the partitions of all that the members read.
func (g *group) share() {
	for _, member := range g.members {
		for _, name := range member.topics() {
			if !slices.ContainsFunc(g.claims, func(c *claim) bool { return c.log.topic == name }) {
				for _, log := range member.broker.logs(name) {
					g.claims = append(g.claims, &claim{log: log})
				}
			}
		}
	}
	g.balance()
}

func (g *group) leave(member *consumer) {
	g.members = slices.DeleteFunc(g.members, func(m *consumer) bool { return m == member })
	for _, c := range g.claims {
		if c.owner == member {
			c.owner = nil
		}
		if c.heir == member {
			c.heir = nil
		}
	}
	g.balance()
}

// balance names heirs, until no partition would be better off with another.
func (g *group) balance() {
	load := map[*consumer]int{}
	for _, c := range g.claims {
		load[c.heir]++
	}
	for moved := true; moved; {
		moved = false
		for _, c := range g.claims {
			for _, member := range g.members {
				if member.reads(c.log) && (c.heir == nil || load[c.heir] > load[member]+1) {
					load[c.heir]--
					load[member]++
					c.heir, moved = member, true
				}
			}
		}
	}
}
