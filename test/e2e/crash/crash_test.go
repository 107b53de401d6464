// Package crash strikes the real binary on moto, after each kind of create, while lists lag.
package crash

import (
	"bytes"
	"encoding/xml"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/test/e2e/harness"
	"github.com/bulkhead/bulkhead/test/moto"
)

const lag = 20 * time.Second

// creates gives, for each kind of create, the element of its reply that holds the new id.
var creates = map[string]string{
	"CreateVpc": "vpcId", "CreateSubnet": "subnetId", "CreateInternetGateway": "internetGatewayId", "CreateRouteTable": "routeTableId",
	"AllocateAddress": "allocationId", "CreateNatGateway": "natGatewayId", "CreateSecurityGroup": "groupId", "CreateLoadBalancer": "LoadBalancerArn",
	"CreateTargetGroup": "TargetGroupArn", "CreateListener": "ListenerArn", "RunInstances": "instanceId", "CreateSecret": "",
}

// without removes the outermost list items that mention an id.
func without(body []byte, id string) []byte {
	decoder := xml.NewDecoder(bytes.NewReader(body))
	for {
		from := decoder.InputOffset()
		token, err := decoder.Token()
		if err != nil {
			return body
		}
		if start, ok := token.(xml.StartElement); ok && (start.Name.Local == "item" || start.Name.Local == "member") && decoder.Skip() == nil {
			if to := decoder.InputOffset(); bytes.Contains(body[from:to], []byte(id)) {
				return without(slices.Concat(body[:from], body[to:]), id)
			}
		}
	}
}

// saboteur hides what is young from lists, and strikes the first create of each kind.
type saboteur struct {
	mu     sync.Mutex
	born   map[string]time.Time
	struck map[string]bool
	hidden int
	strike func()
}

func (s *saboteur) edit(call moto.Call, reply *moto.Reply) (deliver bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	element, isCreate := creates[call.Action]
	if !isCreate {
		for id, at := range s.born {
			if strings.HasPrefix(call.Action, "Describe") && time.Since(at) < lag && bytes.Contains(reply.Body, []byte(id)) {
				reply.Body, s.hidden = without(reply.Body, id), s.hidden+1
			}
		}
		return true
	}
	if id := regexp.MustCompile("<" + element + "(>[^<]+<)").FindSubmatch(reply.Body); id != nil {
		s.born["<"+element+string(id[1])] = time.Now()
	}
	if s.struck[call.Action] {
		return true
	}
	s.struck[call.Action] = true
	s.strike()
	return false
}

func census(t *testing.T, cloud *moto.Server) map[string]int {
	counts := map[string]int{}
	for _, resource := range cloud.Leftovers(t) {
		counts[resource[:strings.LastIndex(resource, " ")]]++
	}
	return counts
}

func TestEachKindOfCreate(t *testing.T) {
	for _, fault := range []string{"kill", "lost-reply"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			sh, cloud := harness.New(t, "e2e-crash"), moto.Start(t)
			sh.Env = append(sh.Env, cloud.Env()...)
			apply := []string{"apply", "--yes", "--timeout", "20m", "-f", sh.Write("one.yaml", harness.Cluster("one", 2))}
			sh.Bulkhead(apply...)
			want := census(t, cloud)
			sh.Bulkhead("delete", "cluster", "one", "--yes")

			var running *harness.Process
			s := &saboteur{born: map[string]time.Time{}, struck: map[string]bool{}, strike: func() {
				if fault == "kill" {
					running.Kill()
				}
			}}
			cloud.After(s.edit)
			for runs := 0; running == nil || !strings.Contains(running.Log(), "is ready"); runs++ {
				if runs > len(creates) {
					t.Fatal("apply keeps failing")
				}
				s.mu.Lock()
				running = sh.Start(sh.Binary, apply...)
				s.mu.Unlock()
				<-running.Ended
			}
			if got := census(t, cloud); !maps.Equal(got, want) || len(s.struck) != len(creates) || s.hidden == 0 {
				t.Errorf("the cloud has %v, want %v; struck %v, and hid %d replies", got, want, s.struck, s.hidden)
			}
			sh.Bulkhead("delete", "cluster", "one", "--yes", "--timeout", "20m")
			if left := cloud.Leftovers(t); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}
