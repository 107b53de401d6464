package workload

import (
	"context"
	"crypto/tls"
	"errors"
	"net"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
)

const (
	etcdPort = 2379
	// etcdEndpoint is never dialled. It is the name that kubeadm puts in every member's certificate.
	etcdEndpoint = "https://localhost:2379"
)

type etcdClient struct {
	client *clientv3.Client
	conn   net.Conn
}

func (l *networkLink) DialEtcd(ctx context.Context, node string, credentials *tls.Config) (EtcdClient, error) {
	// Forwarding first reports a missing pod or dead kubelet at once, where gRPC would retry until the deadline.
	conn, err := l.forward(ctx, "etcd-"+node, etcdPort)
	if err != nil {
		return nil, err
	}
	unused := make(chan net.Conn, 1)
	unused <- conn
	client, err := clientv3.New(clientv3.Config{
		Endpoints: []string{etcdEndpoint}, TLS: credentials, Context: ctx, Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			select {
			case conn := <-unused:
				return conn, nil
			default:
				return nil, errors.New("the member closed the connection")
			}
		})},
	})
	if err != nil {
		conn.Close()
		return nil, err
	}
	return etcdClient{client: client, conn: conn}, nil
}

func (e etcdClient) Status(ctx context.Context) (self, leader uint64, err error) {
	// The client's own Status would dial a second connection.
	status, err := etcdserverpb.NewMaintenanceClient(e.client.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{})
	if err != nil {
		return 0, 0, clientv3.ContextError(ctx, err)
	}
	return status.GetHeader().GetMemberId(), status.GetLeader(), nil
}

func (e etcdClient) Read(ctx context.Context) error {
	_, err := e.client.Get(clientv3.WithRequireLeader(ctx), "health")
	return err
}

func (e etcdClient) Members(ctx context.Context) ([]EtcdMember, error) {
	list, err := e.client.MemberList(ctx, clientv3.WithSerializable())
	if err != nil {
		return nil, err
	}
	var members []EtcdMember
	for _, member := range list.Members {
		members = append(members, EtcdMember{ID: member.GetID(), Name: member.GetName(), Learner: member.GetIsLearner()})
	}
	return members, nil
}

func (e etcdClient) Alarms(ctx context.Context) (map[uint64][]string, error) {
	list, err := e.client.AlarmList(ctx)
	if err != nil {
		return nil, err
	}
	alarms := map[uint64][]string{}
	for _, alarm := range list.Alarms {
		if alarm.GetAlarm() != etcdserverpb.AlarmType_NONE {
			alarms[alarm.GetMemberID()] = append(alarms[alarm.GetMemberID()], alarm.GetAlarm().String())
		}
	}
	return alarms, nil
}

func (e etcdClient) MoveLeader(ctx context.Context, successor uint64) error {
	_, err := e.client.MoveLeader(ctx, successor)
	return err
}

func (e etcdClient) RemoveMember(ctx context.Context, id uint64) error {
	if _, err := e.client.MemberRemove(ctx, id); !errors.Is(err, rpctypes.ErrMemberNotFound) {
		return err
	}
	return nil
}

func (e etcdClient) Close() error { return errors.Join(e.conn.Close(), e.client.Close()) }
