package smtp

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	gosmtp "github.com/emersion/go-smtp"
)

const (
	// maxCommandBytes bounds a command line. It is far above RFC 5321's 512, because it is
	// counted beneath TLS, where a record of up to 16 KB must be read before any of it is seen.
	maxCommandBytes = 32 << 10
	// maxReadAhead is how far go-smtp may read ahead of the session within a mail.
	maxReadAhead = 256 << 10
	// maxDiscardedBytes is how much of an oversized mail is skipped so that its sender can read the refusal.
	maxDiscardedBytes = 256 << 20
	// loginTimeout keeps strangers from using up the connections.
	loginTimeout = time.Minute
)

// listener applies the limit on connections.
type listener struct {
	net.Listener
	gateway     *Gateway
	implicitTLS *tls.Config
}

func (l listener) Accept() (net.Conn, error) {
	for {
		socket, err := l.Listener.Accept()
		switch {
		case err != nil:
			return nil, err
		case !l.gateway.connections.TryAcquire(1):
			l.gateway.options.Log.Warn("an SMTP connection was refused, because too many are open")
			if l.implicitTLS == nil { // a new socket's buffer is empty, so this cannot block
				_, _ = io.WriteString(socket, "421 4.3.2 Too many connections; try again later\r\n")
			}
			_ = socket.Close()
		case l.implicitTLS != nil:
			return tls.Server(l.gateway.newConn(socket), l.implicitTLS), nil
		default:
			return l.gateway.newConn(socket), nil
		}
	}
}

// conn is a client's connection, with the limits that go-smtp lacks.
//
// Once a read has failed, all later ones fail. Otherwise go-smtp would carry on
// after a timeout in the middle of a mail, and take the rest of it for commands.
type conn struct {
	net.Conn
	gateway *Gateway
	local   bool // the client is on this machine

	allowance atomic.Int64 // how many more bytes may be read
	receiving atomic.Bool  // a mail is on its way in, and has not been answered
	failure   atomic.Pointer[error]

	loginTimer *time.Timer
	release    func()
}

func (g *Gateway) newConn(socket net.Conn) *conn {
	c := &conn{Conn: socket, gateway: g, local: isLoopback(socket.RemoteAddr().String())}
	c.renewAllowance()
	c.loginTimer = time.AfterFunc(loginTimeout, func() { c.stopReading(os.ErrDeadlineExceeded) })
	unwatch := context.AfterFunc(g.closing, c.stopIfClosing)
	c.release = sync.OnceFunc(func() {
		unwatch()
		c.loginTimer.Stop()
		g.connections.Release(1)
	})
	return c
}

// connOf finds the conn beneath go-smtp's connection and any TLS.
func connOf(c *gosmtp.Conn) *conn {
	if secured, ok := c.Conn().(*tls.Conn); ok {
		return secured.NetConn().(*conn)
	}
	return c.Conn().(*conn)
}

// stopReading makes go-smtp end the connection. It says 421 if err is a timeout.
func (c *conn) stopReading(err error) {
	c.failure.CompareAndSwap(nil, &err)
	_ = c.SetReadDeadline(time.Now()) // it fails only on a closed connection
}

func (c *conn) stopIfClosing() {
	if c.gateway.closing.Err() != nil && !c.receiving.Load() {
		c.stopReading(os.ErrDeadlineExceeded)
	}
}

func (c *conn) setReceiving(receiving bool) {
	c.receiving.Store(receiving)
	c.renewAllowance()
}

// renewAllowance follows each reply, and each piece of a mail that the session has consumed.
func (c *conn) renewAllowance() {
	if c.receiving.Load() {
		c.allowance.Store(maxReadAhead)
	} else {
		c.allowance.Store(maxCommandBytes)
	}
}

func (c *conn) stopped() bool { return c.failure.Load() != nil }

func (c *conn) Read(p []byte) (int, error) {
	if c.stopIfClosing(); c.allowance.Load() <= 0 {
		c.stopReading(gosmtp.ErrTooLongLine)
	}
	if err := c.failure.Load(); err != nil {
		return 0, *err
	}
	n, err := c.Conn.Read(p)
	c.allowance.Add(-int64(n))
	if err != nil {
		c.stopReading(err)
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	c.renewAllowance()
	n, err := c.Conn.Write(p)
	if err != nil { // go-smtp ignores a reply that could not be written
		c.stopReading(err)
	}
	return n, err
}

func (c *conn) Close() error {
	c.stopReading(net.ErrClosed)
	c.release()
	return c.Conn.Close()
}
