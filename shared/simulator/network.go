package simulator

import (
	"context"
	"net"
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// Listen also serves SES's API on a free loopback port, and returns its URL.
func (s *Simulator) Listen() (url string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	s.serve(listener)
	return "http://" + listener.Addr().String(), nil
}

func (s *Simulator) serve(listener net.Listener) {
	s.background.Go(func() { _ = s.server.Serve(listener) }) // returns only on Close
}

// AWSConfig points an SES client at the simulator, with dummy credentials. It reads nothing from the environment.
// The client speaks real HTTP through in-memory pipes, so connections can be cut, and it works under testing/synctest.
func (s *Simulator) AWSConfig() aws.Config {
	return aws.Config{
		Region:       Region,
		BaseEndpoint: aws.String("http://127.0.0.1"),
		HTTPClient:   &http.Client{Transport: s.client},
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "simulator", SecretAccessKey: "simulator"}, nil
		}),
	}
}

type pipeListener struct {
	arrivals chan net.Conn
	closed   chan struct{}
	closing  sync.Once
}

func newPipeListener() *pipeListener {
	return &pipeListener{arrivals: make(chan net.Conn), closed: make(chan struct{})}
}

func (l *pipeListener) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.arrivals <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.arrivals:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (l *pipeListener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe", Name: "simulator"} }
