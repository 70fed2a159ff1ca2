# Ruby's kinds of frames. The argument names a case.
def burn(seconds)
  stop = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + seconds
  until Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) > stop
    i = 0
    i += 1 while i < 20_000 # hot line
  end
end

module Trade
  class Shop
    def self.open = new.sort

    def sort = [1, 2].sort_by { größe }

    def größe
      "matched" =~ /m/ # This moves the method's entry aside.
      burn(0.05)
    end
  end
end

def in_fiber = burn(0.1)

def kinds
  Trade::Shop.open
  Fiber.new { in_fiber }.resume
  Process.wait(fork { burn(0.15) })
end

def hold(lock, taken)
  lock.synchronize do
    taken << true
    sleep 0.3
  end
  sleep 0.02 # From Ruby 3.3 the waiter is woken only once this thread gives up the VM's lock.
end

def wait_for(lock) = lock.synchronize {}

def waits
  lock, taken = Mutex.new, Queue.new
  holder = Thread.new { hold(lock, taken) }
  taken.pop
  Thread.new { wait_for(lock) }.join
  holder.join
  sleep 0.3 # The recorder reads the names of classes a little after their samples.
end

# Each method is freed before the next is made. Its line is its number.
def fleeting
  (100..199).each do |number|
    Object.new.instance_eval("def made_#{number} = burn(0.003); made_#{number}", "made", number)
    GC.start
  end
end

def descend(depth) = depth.zero? ? burn(0.1) : descend(depth - 1)

def deep = descend(1500)

burn(0.1) # A runtime's first moments have no frames.
send(ARGV[0])
