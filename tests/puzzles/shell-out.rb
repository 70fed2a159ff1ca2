=begin
A Ruby script starts a slow program for each item, from one of its two steps.
 * needs: ruby
 * build: true
 * run: -- ruby $SOURCE
 * first: sleep
 * answer: make_thumbnail
 * forbid: read_caption
=end
def read_caption(item)
  "photo #{item}".upcase
end

def make_thumbnail(_item)
  system("sleep", "0.04")
end

20.times do |item|
  read_caption(item)
  make_thumbnail(item)
end
