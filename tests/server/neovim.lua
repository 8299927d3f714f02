-- Does in Neovim what a person would, and writes down what it showed.
local seen = {}

local function await(what, condition)
  assert(vim.wait(300000, condition, 50), "never saw " .. what)
end

local function press(keys)
  vim.api.nvim_feedkeys(vim.keycode(keys), "mx", false)
end

local function findings()
  return vim.tbl_map(function(each)
    return ("%s:%d %s"):format(vim.fs.basename(vim.fn.bufname(each.bufnr)), each.lnum + 1, each.code)
  end, vim.diagnostic.get())
end

local function lens(buffer, wanted)
  await("a lens with " .. wanted, function()
    local first = vim.lsp.codelens.get({ bufnr = buffer })[1]
    return first and first.lens.command.title:find(wanted)
  end)
end

local function popup(buffer)
  local window
  await("a floating window", function()
    window = vim.b[buffer].lsp_floating_preview
    return window and vim.api.nvim_win_is_valid(window)
  end)
  local lines = vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, false)
  return window, table.concat(lines, "\n")
end

local function trial()
  vim.cmd.edit("shop/views.py")
  local views = vim.api.nvim_get_current_buf()
  lens(views, "repeated: safe")
  seen.at_first = findings()

  vim.cmd.edit("shop/models.py")
  vim.cmd("%s/, unique=True//")
  await("a finding", function() return #findings() > 0 end)
  seen.unsaved = findings()

  vim.cmd.edit("shop/work.py")
  local work = vim.api.nvim_get_current_buf()
  press("]d")
  seen.under_cursor = vim.fn.getline("."):sub(vim.fn.col("."))
  press("K")
  local window
  window, seen.hover = popup(work)
  vim.api.nvim_win_close(window, true)
  press("<C-w>d")
  window, seen.trace = popup(work)
  press("<C-w>d")
  vim.fn.search("views.py:")
  press("gf")
  seen.followed = vim.fs.basename(vim.fn.bufname()) .. ":" .. vim.fn.getline(".")
  lens(views, "repeated: broken")

  vim.cmd.buffer("work.py")
  vim.ui.select = function(actions, _, choose) choose(actions[1]) end
  press("gra")
  await("the suppression", function() return #findings() == 0 end)
  seen.suppressed = table.concat(vim.api.nvim_buf_get_lines(work, 0, -1, false), "\n")
  press("u")
  await("the finding again", function() return #findings() > 0 end)

  vim.cmd.buffer("models.py")
  press("u")
  await("no finding", function() return #findings() == 0 end)
  vim.cmd.buffer(views)
  lens(views, "repeated: safe")
end

local _, failure = xpcall(trial, debug.traceback)
seen.failure = failure
vim.fn.writefile({ vim.json.encode(seen) }, vim.env.SEEN)
vim.cmd("qall!")
