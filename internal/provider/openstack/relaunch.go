package openstack

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// launchFailed holds Nova's last reason for not starting a server, from the first failure until a server runs.
const launchFailed = "LaunchFailed"

const firstRelaunch, longestRelaunch = 30 * time.Second, 10 * time.Minute

// relaunchRule says whether a server that was launched at some time, and failed, may be tried again now.
type relaunchRule func(launched time.Time) bool

// relaunchAt waits as long as the failures have gone on, which doubles each pause.
func relaunchAt(now time.Time, obj guard.Conditioned) relaunchRule {
	failure := meta.FindStatusCondition(obj.GetConditions(), launchFailed)
	return func(launched time.Time) bool {
		return failure != nil && now.Sub(launched) >= min(max(launched.Sub(failure.LastTransitionTime.Time), firstRelaunch), longestRelaunch)
	}
}

// trackLaunch keeps a failure in view during the next try, when there is no server to show it.
func trackLaunch(obj guard.Conditioned, p *planner, view serverView, wanted bool) {
	switch {
	case view.launchFault != "":
		guard.SetCondition(obj, launchFailed, true, "ServerError", view.launchFault)
	case view.server.Status == "ACTIVE" || !wanted:
		guard.RemoveCondition(obj, launchFailed)
	}
	if failure := meta.FindStatusCondition(obj.GetConditions(), launchFailed); failure != nil {
		p.report(fault.Permanentf("%s; it is tried again, but may need another flavor, zone or server group", failure.Message))
	}
}
